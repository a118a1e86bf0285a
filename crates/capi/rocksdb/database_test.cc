// The policy inside a real database.

#include <gtest/gtest.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/sst_file_writer.h>

#include <climits>
#include <fstream>
#include <random>
#include <set>

#include "harness.h"
#include "starve.h"

using namespace harness;

namespace {

bool Get(Database& database, const std::string& key) { return database.Get({&key, 1}) == 1; }

void ExpectAllFound(Database& database, const Keys& keys) {
  EXPECT_EQ(database.MultiGet(keys), keys.size());
  EXPECT_EQ(database.Get(keys), keys.size());
}

const Keys kPresent = Scattered(0, 10'000);
const Keys kAbsent = Scattered(1'000'000'000, 10'000);

enum class Layout { kFull, kPartitioned, kPartitionedWithIndex };
enum class Entries { kKeys, kPrefixes, kBoth };
constexpr size_t kPrefixBytes = 4;

class Model : public testing::TestWithParam<std::tuple<const char*, Layout, Entries, bool>> {
 protected:
  void SetUp() override {
    const auto [spec, layout, entries, reverse] = GetParam();
    if (layout != Layout::kFull) Partition(database_.table);
    // Tiny blocks put a partition border every few dozen keys.
    database_.table.block_size = 128;
    database_.table.metadata_block_size = 100;
    database_.table.decouple_partitioned_filters = layout != Layout::kPartitionedWithIndex;
    database_.table.whole_key_filtering = entries != Entries::kPrefixes;
    database_.table.detect_filter_construct_corruption = true;
    if (entries != Entries::kKeys) {
      database_.options.prefix_extractor.reset(db::NewFixedPrefixTransform(kPrefixBytes));
    }
    if (reverse) database_.options.comparator = db::ReverseBytewiseComparator();
    database_.Open(CribbleEverywhere(spec));

    // Prefixes of one key and of several partitions, keys that are their own prefix, and a run of
    // keys too short to have one, which leaves whole partitions empty.
    for (int group = 1000; group < 1200; group++) {
      const std::string prefix = std::to_string(group);
      universe_.push_back(prefix);
      const int size = group % 50 == 0 ? 300 : group % 4;
      for (int i = 0; i < size; i++) universe_.push_back(prefix + std::to_string(100 + i));
    }
    for (int i = 200; i < 500; i++) universe_.push_back(std::to_string(i));
    for (int i = 0; i < 20; i++) universe_.push_back(std::to_string(7000 + i));
    universe_.insert(universe_.end(), {"", std::string(5, '\0'), std::string(5, '\xff')});
  }

  void ExpectAgreement() {
    for (const auto& key : universe_) ASSERT_EQ(Get(database_, key), live_.contains(key)) << key;
    ASSERT_EQ(database_.MultiGet(universe_), live_.size());
    if (!database_.options.prefix_extractor) return;

    db::ReadOptions read;
    read.prefix_same_as_start = true;
    const std::unique_ptr<db::Iterator> cursor(database_->NewIterator(read));
    const auto landed = [&] { return cursor->Valid() ? cursor->key().ToString() : "nowhere"; };
    const bool reverse = std::get<3>(GetParam());
    for (const auto& key : universe_) {
      if (key.size() < kPrefixBytes) continue;
      const auto within = [&](auto found, auto end) {
        return found != end && found->starts_with(key.substr(0, kPrefixBytes)) ? *found : "nowhere";
      };
      const std::string above = within(live_.lower_bound(key), live_.end());
      const std::string below = within(std::reverse_iterator(live_.upper_bound(key)), live_.rend());
      cursor->Seek(key);
      ASSERT_EQ(landed(), reverse ? below : above) << "Seek " << key;
      cursor->SeekForPrev(key);
      ASSERT_EQ(landed(), reverse ? above : below) << "SeekForPrev " << key;
    }
  }

  Database database_;
  Keys universe_;
  std::set<std::string> live_;
};

TEST_P(Model, ReadsAgreeThroughPutsDeletesCompactionAndReopening) {
  std::mt19937 random(1);
  for (int table = 0; table < 3; table++) {
    for (const auto& key : universe_) {
      if (const auto choice = random() % 6; choice < 2) {
        database_.Put({&key, 1});
        live_.insert(key);
      } else if (choice == 2 && table > 0) {
        Ok(database_->Delete({}, key));
        live_.erase(key);
      }
    }
    database_.Flush();
  }
  ExpectAgreement();
  database_.Compact();
  database_.Open(database_.table.filter_policy);
  ExpectAgreement();
  // Agreement would mean little if the filters were not in use.
  Keys strangers;
  for (int i = 0; i < 1000; i++) strangers.push_back(std::to_string(2000 + i) + "x");
  EXPECT_LT(FalsePositiveRate(database_, strangers), 0.05);
}

INSTANTIATE_TEST_SUITE_P(, Model,
                         testing::Combine(testing::Values("blocked-xor:fpr=0.001",
                                                          "blocked:fpr=0.001", "ribbon:fpr=0.001"),
                                          testing::Values(Layout::kFull, Layout::kPartitioned,
                                                          Layout::kPartitionedWithIndex),
                                          testing::Values(Entries::kKeys, Entries::kPrefixes,
                                                          Entries::kBoth),
                                          testing::Bool()));

TEST(Reads, EverySpecSkipsAbsentKeysInGetMultiGetAndSeek) {
  for (const char* spec :
       {"blocked-xor:fpr=1%", "blocked:bits=10", "ribbon:fpr=0.01", "ribbon-compact:fpr=1%",
        "classic:bits=10", "ribbon:fpr=0.01,partition=4096"}) {
    SCOPED_TRACE(spec);
    Database database;
    database.options.prefix_extractor.reset(db::NewFixedPrefixTransform(12));
    database.table.cache_index_and_filter_blocks = true;
    database.Open(CribbleEverywhere(spec));
    database.WriteTable(kPresent);
    ExpectAllFound(database, kPresent);
    const double rate = FalsePositiveRate(database, kAbsent);
    EXPECT_NEAR(rate, 0.01, 0.005);
    EXPECT_NEAR(MaybeRate([&] { database.Get(kAbsent); }), rate, 1e-4);
    const std::unique_ptr<db::Iterator> cursor(database->NewIterator({}));
    EXPECT_NEAR(MaybeRate([&] {
                  for (const auto& key : kAbsent) cursor->Seek(key);
                }),
                0.01, 0.005);
  }
}

TEST(Size, FullFiltersAreSmallerThanRocksDbRibbonAtNoHigherRate) {
  const Keys absent = Scattered(1'000'000'000, 1'000'000);
  for (const size_t count : {50'000, 500'000}) {
    Database database;
    database.table.optimize_filters_for_memory = false;  // It makes sizes depend on the allocator.
    database.Open(RocksRibbon());
    const Keys keys = Scattered(0, count);
    database.WriteTable(std::span(keys).first(count / 2));
    database.WriteTable(std::span(keys).subspan(count / 2));
    database.Compact();
    const uint64_t their_bytes = database.FilterBytes();
    const double their_rate = FalsePositiveRate(database, absent);

    // Aim three standard errors below, so that the measured rate is no higher.
    database.Open(CribbleEverywhere("ribbon:fpr=" + std::to_string(their_rate * 0.97)));
    database.Compact();
    const double our_rate = FalsePositiveRate(database, absent);
    EXPECT_LE(our_rate, their_rate);
    EXPECT_LT(database.FilterBytes(), their_bytes);
    std::cout << count << " keys: " << database.FilterBytes() << " bytes at " << our_rate
              << " against " << their_bytes << " at " << their_rate << "\n";
  }
}

TEST(Size, BlockedXorSaves22PercentOfRocksDbBloomAtItsRate) {
  const Keys keys = Scattered(0, 100'000), absent = Scattered(1'000'000'000, 400'000);
  const auto measure = [&](const Policy& policy) {
    Database database;
    database.table.optimize_filters_for_memory = false;
    database.Open(policy);
    database.WriteTable(keys);
    return std::pair(database.FilterBytes(), FalsePositiveRate(database, absent));
  };
  const auto [their_bytes, their_rate] = measure(RocksBloom());
  const auto [our_bytes, our_rate] = measure(CribbleEverywhere("blocked-xor:fpr=0.96%"));
  EXPECT_LE(our_bytes * 100, their_bytes * 78);
  // The difference between the two rates has a standard error of 0.022%.
  EXPECT_LE(our_rate, their_rate + 2 * 0.00022);
}

TEST(Switching, KeepsOldFiltersOnTheWayInAndLosesNoKeyOnTheWayOut) {
  for (const bool partitioned : {false, true}) {
    for (const Policy& builtin : {RocksBloom(), RocksRibbon()}) {
      Database database;
      if (partitioned) Partition(database.table);
      database.Open(builtin);
      database.WriteTable(std::span(kPresent).first(5000));

      database.Open(Cribble());
      EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
      database.WriteTable(std::span(kPresent).subspan(5000));
      ExpectAllFound(database, kPresent);
      database.Compact();
      ExpectAllFound(database, kPresent);

      for (const Policy& stock : {Policy(), builtin}) {
        database.Open(stock);
        ExpectAllFound(database, kPresent);
        EXPECT_EQ(FalsePositiveRate(database, kAbsent), 1);
      }
      database.Compact();
      ExpectAllFound(database, kPresent);
      EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
    }
  }
}

TEST(Switching, AnySettingsReadWhatOthersWrote) {
  Database database;
  database.Open(CribbleEverywhere("blocked:bits=10"));
  database.WriteTable(kPresent);
  database.Open(CribbleEverywhere("none"));
  ExpectAllFound(database, kPresent);
  EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
}

TEST(Checksums, AFilterIsCheckedOnce) {
  for (const db::ChecksumType checksum : {db::kXXH3, db::kNoChecksum}) {
    Database database;
    database.table.checksum = checksum;
    database.Open(Cribble());
    database.WriteTable(kPresent);
    const long before = VerifiedOpens();
    database.Open(Cribble());
    EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
    EXPECT_EQ(VerifiedOpens() - before, checksum == db::kNoChecksum ? 1 : 0);

    // Whichever checks it, a damaged filter is not used.
    std::vector<db::LiveFileMetaData> tables;
    database->GetLiveFilesMetaData(&tables);
    const uint64_t filter_start = database.Total(&db::TableProperties::data_size);
    database.Close();
    std::fstream(database.path + tables.at(0).name).seekp(filter_start) << std::string(1000, '\0');
    database.Open(Cribble());
    ExpectAllFound(database, kPresent);
    EXPECT_EQ(FalsePositiveRate(database, kAbsent), 1);
  }
}

TEST(Levels, ChooseTheSpec) {
  // The size tells which of the two was used.
  const auto is_bloom = [](uint64_t bytes) { return bytes > 2 * kPresent.size(); };
  for (const int level : {-1, 0, 1, 2, INT_MAX}) {
    SCOPED_TRACE(level);
    Database database;
    database.options.level_compaction_dynamic_level_bytes = false;
    database.Open(Cribble({"ribbon:bits=8", "blocked:bits=24", level}));
    database.WriteTable(kPresent);
    EXPECT_EQ(is_bloom(database.FilterBytes()), level >= 0);
    database.WriteTable(kPresent);
    database.Compact();  // Into level 1.
    EXPECT_EQ(is_bloom(database.FilterBytes()), level >= 2);

    Database other;
    other.Open(database.table.filter_policy);
    db::SstFileWriter writer({}, other.options);
    const std::string file = other.path + "/external";
    Ok(writer.Open(file));
    for (const auto& key : std::set(kPresent.begin(), kPresent.end())) Ok(writer.Put(key, key));
    Ok(writer.Finish());
    Ok(other->IngestExternalFile({file}, {}));
    EXPECT_EQ(is_bloom(other.FilterBytes()), level == INT_MAX);
    ExpectAllFound(other, kPresent);
  }
}

// RocksDB ends a table early to leave room for the partitions that it expects.
TEST(Size, NoSpecCutsTablesShort) {
  for (const char* spec : {"none", "blocked:bits=1", "blocked-xor:fpr=1%", "ribbon:fpr=0.01"}) {
    SCOPED_TRACE(spec);
    Database database;
    Partition(database.table);
    database.options.target_file_size_is_upper_bound = true;
    database.Open(CribbleEverywhere(spec));
    database.WriteTable(std::span(kPresent).first(5000));
    database.WriteTable(std::span(kPresent).subspan(5000));
    database.Compact();
    std::vector<db::LiveFileMetaData> tables;
    database->GetLiveFilesMetaData(&tables);
    EXPECT_EQ(tables.size(), 1);
    ExpectAllFound(database, kPresent);
  }
}

TEST(Compression, InParallelKeepsEveryKey) {
  for (const bool partitioned : {false, true}) {
    Database database;
    if (partitioned) Partition(database.table);
    database.options.compression = db::kZSTD;
    database.options.compression_opts.parallel_threads = 3;
    database.Open(Cribble());
    database.WriteTable(kPresent);
    ExpectAllFound(database, kPresent);
    EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
  }
}

class Memory : public testing::TestWithParam<const char*> {};

TEST_P(Memory, RunningOutAtAnyPointLosesNoKey) {
  const Keys keys = Scattered(0, 400);
  for (const bool partitioned : {false, true}) {
    for (const bool for_good : {false, true}) {
      for (long allowed = 0;; allowed++) {
        SCOPED_TRACE(allowed);
        Database database;
        if (partitioned) Partition(database.table);
        database.table.metadata_block_size = 256;
        database.table.detect_filter_construct_corruption = true;
        database.Open(CribbleEverywhere(GetParam()));
        {
          const Starve starve(allowed, for_good);
          database.WriteTable(keys);
          ASSERT_EQ(database.MultiGet(keys), keys.size());
          if (!starve.Bit()) {
            EXPECT_GT(allowed, 3) << "cribble's allocations are not being caught";
            break;
          }
        }
        database.Open(database.table.filter_policy);
        ASSERT_EQ(database.MultiGet(keys), keys.size());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Memory, testing::Values("blocked-xor:fpr=1%", "ribbon:fpr=0.01"));

}  // namespace
