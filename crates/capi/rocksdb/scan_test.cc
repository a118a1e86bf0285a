// Scan filters inside a real database.

#include <gtest/gtest.h>
#include <rocksdb/convenience.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/sst_file_writer.h>

#include <cctype>
#include <random>

#include "cribble_rocksdb_scan.h"
#include "harness.h"
#include "starve.h"

using namespace harness;

namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

constexpr const char* kSpec = "scan:bits=20,stem=2";

// A letter and a colon, then a big-endian time.
std::string Key(int sensor, uint64_t time) {
  std::string key = {static_cast<char>('a' + sensor), ':'};
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(time >> shift);
  return key;
}

// Forwards, backwards, and from a key within the range.
Rows Read(db::Iterator* iterator, const std::string& middle) {
  const std::unique_ptr<db::Iterator> cursor(iterator);
  Rows rows;
  const auto take = [&](void (db::Iterator::*step)()) {
    for (; cursor->Valid(); (*cursor.*step)()) {
      rows.emplace_back(cursor->key().ToString(), cursor->value().ToString());
    }
    Ok(cursor->status());
  };
  cursor->SeekToFirst();
  take(&db::Iterator::Next);
  cursor->SeekToLast();
  take(&db::Iterator::Prev);
  cursor->Seek(middle);
  take(&db::Iterator::Next);
  return rows;
}

size_t CountRows(Database& database, const std::string& lower, const std::string& upper) {
  const std::unique_ptr<db::Iterator> cursor(
      database->NewIterator(cribble::ScanOptions(lower, upper)));
  size_t rows = 0;
  for (cursor->SeekToFirst(); cursor->Valid(); cursor->Next()) rows++;
  Ok(cursor->status());
  return rows;
}

// How many of the database's tables a scan would leave out.
size_t Skipped(Database& database, const std::string& lower, const std::string& upper) {
  db::TablePropertiesCollection tables;
  Ok(database->GetPropertiesOfAllTables(&tables));
  const auto keep = cribble::ScanOptions(lower, upper).table_filter;
  return std::ranges::count_if(tables, [&](const auto& table) { return !keep(*table.second); });
}

struct Cost {
  size_t rows = 0, tables_visited = 0, blocks_read = 0;
};

// Give the database no block cache, so that every data block counts.
Cost CostOf(Database& database, const std::string& lower, const std::string& upper, bool back) {
  Cost cost;
  db::ReadOptions read = cribble::ScanOptions(lower, upper);
  read.table_filter = [&cost, keep = read.table_filter](const auto& table) {
    cost.tables_visited++;
    return keep(table);
  };
  db::SetPerfLevel(db::PerfLevel::kEnableCount);
  db::get_perf_context()->Reset();
  const std::unique_ptr<db::Iterator> cursor(database->NewIterator(read));
  back ? cursor->SeekToLast() : cursor->SeekToFirst();
  for (; cursor->Valid(); back ? cursor->Prev() : cursor->Next()) cost.rows++;
  Ok(cursor->status());
  cost.blocks_read = db::get_perf_context()->block_read_count;
  db::SetPerfLevel(db::PerfLevel::kDisable);
  return cost;
}

struct Append : db::AssociativeMergeOperator {
  const char* Name() const override { return "append"; }
  bool Merge(const db::Slice&, const db::Slice* old, const db::Slice& more, std::string* merged,
             db::Logger*) const override {
    *merged = (old ? old->ToString() : "") + more.ToString();
    return true;
  }
};

class ScanModel : public testing::TestWithParam<std::tuple<const char*, bool>> {
 protected:
  // Mostly whole keys, with some cut short and some that run on.
  std::string AnyKey(int sensor, uint64_t time) {
    const std::string key = Key(sensor, time);
    const auto choice = random_() % 16;
    return choice == 0 ? key.substr(0, random_() % key.size()) : choice == 1 ? key + "x" : key;
  }

  // Mostly short and within a stem. Some are long, cross stems or cover a whole stem.
  std::pair<std::string, std::string> AnyRange() {
    const int sensor = random_() % 7;
    const uint64_t time = random_() % 2000;
    const auto choice = random_() % 16;
    std::string a = AnyKey(sensor, time), b = AnyKey(sensor, time + random_() % 40);
    if (choice == 0) b = AnyKey(sensor, time + 1000);
    if (choice == 1) b = AnyKey(sensor + 1, 100);
    if (choice == 2) a = Key(sensor, 0).substr(0, 2), b = {a[0], ';'};
    if (database_.options.comparator->Compare(a, b) > 0) std::swap(a, b);
    return {a, b};
  }

  void ExpectAgreement(const db::Snapshot* snapshot) {
    for (int scan = 0; scan < 60; scan++) {
      const auto [lower, upper] = AnyRange();
      const std::string middle = AnyKey(lower.empty() ? 0 : lower[0] - 'a', random_() % 2000);
      db::ReadOptions plain;
      plain.snapshot = snapshot;
      // The options are gone before the iterator is used.
      db::Iterator* filtered = database_->NewIterator(cribble::ScanOptions(lower, upper, plain));
      const Rows rows = Read(filtered, middle);
      const db::Slice lower_slice = lower, upper_slice = upper;
      plain.iterate_lower_bound = &lower_slice;
      plain.iterate_upper_bound = &upper_slice;
      ASSERT_EQ(rows, Read(database_->NewIterator(plain), middle))
          << lower_slice.ToString(true) << " to " << upper_slice.ToString(true);
      scans_with_rows_ += !rows.empty();
      skipped_ += Skipped(database_, lower, upper);
    }
  }

  std::mt19937 random_{1};
  Database database_;
  size_t scans_with_rows_ = 0, skipped_ = 0;
};

TEST_P(ScanModel, ScansReturnWhatTheyDoWithNoFilter) {
  const auto [spec, reverse] = GetParam();
  if (reverse) database_.options.comparator = db::ReverseBytewiseComparator();
  database_.options.merge_operator = std::make_shared<Append>();
  database_.options.target_file_size_base = 2048;  // Several tables to a level.
  database_.table.block_size = 256;
  Ok(cribble::AddScanFilters({spec}, &database_.options));
  database_.Open(nullptr);

  Keys written;
  for (int round = 0; round < 14; round++) {
    const db::Snapshot* before = database_->GetSnapshot();
    for (int write = 0; write < 80; write++) {
      const auto choice = random_() % 8;
      const bool old = choice < 4 && !written.empty();
      if (!old) written.push_back(AnyKey(random_() % 6, random_() % 2000));
      const std::string& key = old ? written[random_() % written.size()] : written.back();
      const std::string value = std::to_string(random_());
      Ok(choice < 2        ? database_->Delete({}, key)
         : choice % 4 == 3 ? database_->Merge({}, key, value)
                           : database_->Put({}, key, value));
    }
    for (int deletion = 0; deletion < 4 && round % 3 == 1; deletion++) {
      const auto [lower, upper] = AnyRange();
      Ok(database_->DeleteRange({}, database_->DefaultColumnFamily(), lower, upper));
    }
    database_.Flush();
    if (round % 5 == 4) database_.Compact();
    ExpectAgreement(nullptr);
    ExpectAgreement(before);
    database_->ReleaseSnapshot(before);
    if (round == 6) database_.Open(nullptr);
  }
  // Agreement would mean little if the scans were all empty, or the filters not in use.
  EXPECT_GT(scans_with_rows_, 400);
  EXPECT_GT(skipped_, 400);
}

INSTANTIATE_TEST_SUITE_P(, ScanModel,
                         testing::Combine(testing::Values(kSpec, "scan:fpr=1%,until=0x3a,step=4",
                                                          "scan:fpr=0.1%,until=:,nth=every"),
                                          testing::Bool()));

class Scan : public testing::Test {
 protected:
  void Open() {
    Ok(cribble::AddScanFilters({kSpec}, &database_.options));
    database_.Open(nullptr);
  }

  void MoveFlushedTo(int level) {
    db::ColumnFamilyMetaData tree;
    database_->GetColumnFamilyMetaData(&tree);
    Ok(database_->CompactFiles({}, {tree.levels[0].files.at(0).name}, level));
  }

  Database database_;
  const Keys keys_ = {Key(0, 100), Key(0, 110), Key(2, 100)};
};

TEST_F(Scan, TheUpperBoundIsLeftOut) {
  Open();
  database_.WriteTable(keys_);
  EXPECT_EQ(Skipped(database_, Key(0, 101), Key(0, 110)), 1);
  EXPECT_EQ(CountRows(database_, Key(0, 101), Key(0, 111)), 1);
  EXPECT_EQ(Skipped(database_, "b:", "b;"), 1);
  EXPECT_EQ(CountRows(database_, "a:", "a;"), 2);
}

TEST_F(Scan, ASkippedTableStillDeletesItsRanges) {
  database_.table.no_block_cache = true;
  Open();
  for (const int level : {0, 1}) {
    for (const Keys& others : {Keys(), Keys{Key(1, 0)}}) {
      database_.WriteTable(keys_);
      db::CompactRangeOptions down;
      down.change_level = true;
      down.target_level = 6;
      Ok(database_->CompactRange(down, nullptr, nullptr));
      Ok(database_->DeleteRange({}, database_->DefaultColumnFamily(), Key(0, 0), Key(0, 105)));
      database_.WriteTable(others);
      if (level > 0) MoveFlushedTo(level);
      EXPECT_EQ(Skipped(database_, Key(0, 50), Key(0, 60)), 2);
      EXPECT_EQ(Skipped(database_, Key(0, 90), Key(0, 120)), 1);
      for (const bool back : {false, true}) {
        EXPECT_EQ(CostOf(database_, Key(0, 90), Key(0, 120), back).rows, 1);
        EXPECT_EQ(CostOf(database_, Key(0, 90), Key(0, 105), back).rows, 0);
      }
    }
  }
}

TEST_F(Scan, ABackwardScanLeavesEarlierTablesAlone) {
  constexpr int kTables = 40;
  for (const bool reverse : {false, true}) {
    Database database;
    if (reverse) database.options.comparator = db::ReverseBytewiseComparator();
    database.table.no_block_cache = true;
    database.options.level0_stop_writes_trigger = database.options.level0_slowdown_writes_trigger =
        2 * kTables;
    Ok(cribble::AddScanFilters({kSpec}, &database.options));
    database.Open(nullptr);
    const auto key = [&](uint64_t time) { return Key(0, reverse ? 1'000'000 - time : time); };
    for (int table = 0; table < kTables; table++) {
      database.WriteTable(Keys{key(table * 1000), key(table * 1000 + 500)});
    }
    const std::string lower = key(38'100), upper = key(38'120);

    // In level 0 every table is asked at once, and only the nearest is read.
    EXPECT_EQ(CostOf(database, lower, upper, /*back=*/true).blocks_read, 1);
    EXPECT_EQ(CostOf(database, lower, upper, /*back=*/false).blocks_read, 0);

    Ok(database->CompactRange({}, nullptr, nullptr));  // They do not overlap, so they only move.
    ASSERT_EQ(database.Total(&db::TableProperties::num_data_blocks), kTables);
    const Cost backward = CostOf(database, lower, upper, /*back=*/true);
    EXPECT_EQ(backward.tables_visited, 2);
    EXPECT_EQ(backward.blocks_read, 1);
    const Cost forward = CostOf(database, lower, upper, /*back=*/false);
    EXPECT_EQ(forward.tables_visited, 1);
    EXPECT_EQ(forward.blocks_read, 0);
  }
}

TEST_F(Scan, StemsMayHaveSeveralParts) {
  cribble::RegisterScanFilters();
  for (const std::string nth : {"2", "every"}) {
    Database database;
    Ok(cribble::AddScanFilters({"scan:bits=30,until=;,nth=" + nth}, &database.options));
    database.Open(nullptr);
    database.Close();
    database.OpenWith(database.Saved());
    database.WriteTable(Keys{"acme;invoices;00001000", "acme;payments;00001000", "zenith;x;1"});
    EXPECT_EQ(Skipped(database, "acme;invoices;00001001", "acme;invoices;00001009"), 1);
    EXPECT_EQ(Skipped(database, "acme;orders;", "acme;orders<"), 1);
    EXPECT_EQ(Skipped(database, "bolt;", "bolt<"), nth == "every");
    EXPECT_EQ(CountRows(database, "acme;payments;00000999", "acme;payments;00001001"), 1);
    EXPECT_EQ(CountRows(database, "acme;", "acme<"), 2);
  }
}

TEST_F(Scan, NoBitsGoToWholeKeys) {
  // These run on past their tails, but share a single step.
  Keys keys = Scattered(0, 2000);
  for (auto& key : keys) key = Key(0, 100) + key;
  for (const std::string points : {"", ",points=no"}) {
    Database database;
    Ok(cribble::AddScanFilters({kSpec + points}, &database.options));
    database.Open(nullptr);
    database.WriteTable(keys);
    db::TablePropertiesCollection tables;
    Ok(database->GetPropertiesOfAllTables(&tables));
    EXPECT_LT(tables.begin()->second->user_collected_properties.at("cribble.scan").size(), 500);
  }
}

TEST_F(Scan, AnyDelimiterIsRestoredFromTheOptionsFile) {
  cribble::RegisterScanFilters();
  // Each mark as people write it, and bytes that only hex can give.
  std::vector<std::pair<std::string, char>> delimiters = {
      {"0x00", 0}, {"0x0a", '\n'}, {"0x20", ' '}, {"0x2c", ','}, {"0xff", '\xff'}};
  for (char mark = '!'; mark <= '~'; mark++) {
    if (std::ispunct(mark) && mark != ',') delimiters.push_back({{mark}, mark});
  }
  for (const auto& [written, mark] : delimiters) {
    SCOPED_TRACE(written);
    Database database;
    Ok(cribble::AddScanFilters({"scan:bits=30,until=" + written}, &database.options));
    database.Open(nullptr);
    database.Close();
    database.OpenWith(database.Saved());
    // Only a stem tells these apart, since they agree in their first eight bytes.
    const auto key = [&](char name) { return "sensor00" + std::string{name, mark} + "12345678"; };
    database.WriteTable(Keys{key('a'), key('c')});
    EXPECT_EQ(Skipped(database, key('b'), key('b') + "x"), 1);
    EXPECT_EQ(CountRows(database, key('c'), key('c') + "x"), 1);
  }
}

TEST_F(Scan, TablesWithoutAReadableFilterAreKept) {
  database_.Open(nullptr);
  database_.WriteTable(keys_);
  Open();
  EXPECT_EQ(Skipped(database_, Key(0, 50), Key(0, 60)), 0);
  EXPECT_EQ(CountRows(database_, Key(0, 90), Key(0, 120)), 2);

  db::TableProperties table;
  table.comparator_name = db::BytewiseComparator()->Name();
  table.user_collected_properties["cribble.scan"] = "not a filter";
  EXPECT_TRUE(cribble::ScanOptions(Key(0, 50), Key(0, 60)).table_filter(table));
}

TEST_F(Scan, IngestedTablesHaveFilters) {
  Open();
  db::SstFileWriter writer({}, database_.options);
  Ok(writer.Open(database_.path + "/external"));
  for (const auto& key : keys_) Ok(writer.Put(key, key));
  Ok(writer.Finish());
  Ok(database_->IngestExternalFile({database_.path + "/external"}, {}));
  EXPECT_EQ(Skipped(database_, Key(0, 50), Key(0, 60)), 1);
  EXPECT_EQ(CountRows(database_, Key(0, 90), Key(0, 120)), 2);
}

TEST_F(Scan, OtherComparatorsAreRefusedOrNotFiltered) {
  struct Backwards : db::Comparator {
    const char* Name() const override { return "backwards"; }
    int Compare(const db::Slice& a, const db::Slice& b) const override {
      const auto flip = [](std::string key) { return std::string(key.rbegin(), key.rend()); };
      return flip(a.ToString()).compare(flip(b.ToString()));
    }
    void FindShortestSeparator(std::string*, const db::Slice&) const override {}
    void FindShortSuccessor(std::string*) const override {}
  };
  static const Backwards backwards;
  const db::Comparator* const others[] = {db::BytewiseComparatorWithU64Ts(), &backwards};
  for (const db::Comparator* comparator : others) {
    db::Options options;
    options.comparator = comparator;
    EXPECT_TRUE(cribble::AddScanFilters({kSpec}, &options).IsNotSupported());
    EXPECT_TRUE(options.table_properties_collector_factories.empty());
  }

  // Set too late to be refused. In this order, a key of another stem lies in the range.
  Ok(cribble::AddScanFilters({kSpec}, &database_.options));
  database_.options.comparator = &backwards;
  database_.Open(nullptr);
  database_.WriteTable(keys_);
  EXPECT_EQ(CountRows(database_, Key(1, 99), Key(1, 101)), 2);
}

TEST_F(Scan, SettingsAreCheckedAndRestored) {
  for (const std::string spec : {"", "ribbon:bits=10", "scan:bits=17,span=0"}) {
    const db::Status status = cribble::AddScanFilters({spec}, &database_.options);
    EXPECT_NE(status.ToString().find('"' + spec + '"'), std::string::npos);
  }
  Ok(cribble::AddScanFilters({"scan:bits=9"}, &database_.options));
  Open();
  EXPECT_EQ(database_.options.table_properties_collector_factories.size(), 1);
  database_.Close();

  cribble::RegisterScanFilters();
  database_.OpenWith(database_.Saved());
  database_.WriteTable(keys_);
  EXPECT_EQ(Skipped(database_, "b:", "b;"), 1);

  const auto parse = [](const std::string& settings) {
    db::Options options;
    const std::string text = "table_properties_collectors={{id=cribble.scan" + settings + "}}";
    const db::Status status = db::GetOptionsFromString({}, text, &options);
    return status.ok() && options.table_properties_collector_factories.size() == 1;
  };
  EXPECT_TRUE(parse(";spec=scan:bits=17,stem=4"));
  EXPECT_FALSE(parse(";spec=scan:bits=99"));
  EXPECT_FALSE(parse(""));
}

TEST_F(Scan, RunningOutOfMemoryAtAnyPointLosesNoKey) {
  for (long allowed = 0;; allowed++) {
    Database database;
    Ok(cribble::AddScanFilters({kSpec}, &database.options));
    database.Open(nullptr);
    const Starve starve(allowed, /*for_good=*/false);
    database.WriteTable(keys_);
    ASSERT_EQ(CountRows(database, Key(0, 90), Key(0, 120)), 2) << allowed;
    if (!starve.Bit()) {
      EXPECT_GT(allowed, 3) << "cribble's allocations are not being caught";
      break;
    }
  }
}

}  // namespace
