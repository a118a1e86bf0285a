// The builder and the reader, called as RocksDB calls them.

#include <cribble.h>
#include <gtest/gtest.h>

#include "harness.h"
#include "starve.h"
#include "table/block_based/filter_policy_internal.h"

using namespace harness;

namespace {

class Block : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    table_.detect_filter_construct_corruption = true;
    builder_.reset(policy_->GetBuilderWithContext(db::FilterBuildingContext(table_)));
  }

  std::string Finish() {
    std::unique_ptr<const char[]> owner;
    return builder_->Finish(&owner).ToString();
  }

  std::string Build(const Keys& keys) {
    for (const auto& key : keys) builder_->AddKey(key);
    return Finish();
  }

  // How many keys get "maybe". Single and batched probes must agree on each.
  static size_t Maybes(const Policy& policy, const db::Slice& block, const Keys& keys) {
    const std::unique_ptr<db::FilterBitsReader> reader(policy->GetFilterBitsReader(block));
    std::vector<db::Slice> slices(keys.begin(), keys.end());
    std::vector<db::Slice*> pointers;
    for (auto& slice : slices) pointers.push_back(&slice);
    const auto answers = std::make_unique<bool[]>(keys.size());
    reader->MayMatch(static_cast<int>(keys.size()), pointers.data(), answers.get());
    for (size_t i = 0; i < keys.size(); i++) EXPECT_EQ(answers[i], reader->MayMatch(slices[i]));
    return std::count(answers.get(), answers.get() + keys.size(), true);
  }

  const Policy policy_ = CribbleEverywhere(GetParam());
  const Keys present_ = Scattered(0, 100);
  const Keys absent_ = Scattered(100, 100);
  db::BlockBasedTableOptions table_;
  std::unique_ptr<db::FilterBitsBuilder> builder_;
};

TEST_P(Block, BatchesOfAnyLengthAtAnyAlignment) {
  const std::string block = Build(present_);
  for (size_t size = 0; size <= 70; size++) {
    const std::string moved = std::string(size, ' ') + block;
    const db::Slice view(moved.data() + size, block.size());
    EXPECT_EQ(Maybes(policy_, view, Scattered(0, size)), size);
    EXPECT_LT(Maybes(policy_, view, absent_), 10);
  }
}

// Every sequence of three calls over three entries, one after another in the same builder.
TEST_P(Block, DroppingRepeatsLosesNothingWithinOrAcrossFilters) {
  const Keys words = {"", "a", "ab"};
  for (int sequence = 0; sequence < 12 * 12 * 12; sequence++) {
    Keys added;
    EXPECT_EQ(builder_->EstimateEntriesAdded(), 0);
    for (const int call : {sequence % 12, sequence / 12 % 12, sequence / 144}) {
      added.push_back(words[call % 3]);
      if (call < 9) {
        builder_->AddKeyAndAlt(words[call % 3], words[call / 3]);
        added.push_back(words[call / 3]);
      } else {
        builder_->AddKey(words[call % 3]);
      }
      EXPECT_GT(builder_->EstimateEntriesAdded(), 0);
    }
    ASSERT_EQ(Maybes(policy_, Finish(), added), added.size()) << sequence;
  }
}

TEST_P(Block, APrefixCountsOnce) {
  builder_->AddKey("a");
  for (const char* key : {"a", "a1", "a1", "a2"}) builder_->AddKeyAndAlt(key, "a");
  for (const char* key : {"b2", "b1", "b"}) builder_->AddKeyAndAlt(key, "b");
  EXPECT_EQ(builder_->EstimateEntriesAdded(), 6);
}

TEST_P(Block, AnEmptyFilterSaysNo) { EXPECT_EQ(Maybes(policy_, Build({}), absent_), 0); }

TEST_P(Block, BuiltInPoliciesSayMaybe) {
  for (const Keys& keys : {Keys(), present_}) {
    EXPECT_EQ(Maybes(RocksBloom(), Build(keys), absent_), absent_.size());
  }
}

TEST_P(Block, UnreadableBytesSayMaybe) {
  const std::string block = Build(present_);
  const auto expect_maybe = [&](const std::string& bytes) {
    EXPECT_EQ(Maybes(policy_, bytes, absent_), absent_.size());
  };
  for (size_t at = 0; at < block.size(); at++) {
    SCOPED_TRACE(at);
    std::string damaged = block;
    damaged[at] ^= static_cast<char>(1 << at % 8);
    expect_maybe(damaged);
    expect_maybe(block.substr(at + 1));
  }
}

TEST_P(Block, VerifyingCatchesDamageAndMissingKeys) {
  const std::string block = Build(present_);
  EXPECT_TRUE(builder_->MaybePostVerify(block).ok());
  std::string damaged = Build(present_);
  damaged[0] ^= 1;
  EXPECT_TRUE(builder_->MaybePostVerify(damaged).IsCorruption());
  Build(absent_);
  EXPECT_TRUE(builder_->MaybePostVerify(block).IsCorruption());
}

TEST_P(Block, EstimatesAreNear) {
  for (const double bytes : {4096, 100'000}) {
    const size_t count = builder_->ApproximateNumEntries(bytes);
    EXPECT_NEAR(Build(Scattered(0, count)).size(), bytes, 0.05 * bytes);
    EXPECT_NEAR(builder_->CalculateSpace(count), bytes, 0.05 * bytes);
    EXPECT_NEAR(builder_->EstimatedFpRate(count, bytes), 0.01, 0.002);
  }
  EXPECT_EQ(builder_->ApproximateNumEntries(0), 0);
}

INSTANTIATE_TEST_SUITE_P(, Block,
                         testing::Values("blocked-xor:fpr=1%", "blocked:fpr=0.01",
                                         "ribbon:fpr=0.01"));

TEST(Family, IsTheLibrarysChoiceUnlessNamed) {
  const auto block = [](const Policy& policy) {
    const db::BlockBasedTableOptions table;
    const std::unique_ptr<db::FilterBitsBuilder> builder(
        policy->GetBuilderWithContext(db::FilterBuildingContext(table)));
    for (const auto& key : Scattered(0, 1000)) builder->AddKey(key);
    std::unique_ptr<const char[]> owner;
    return builder->Finish(&owner).ToString();
  };
  EXPECT_EQ(block(Cribble()), block(Cribble({"blocked-xor:fpr=1%"})));
  EXPECT_EQ(block(Cribble({"fpr=0.1%"})), block(Cribble({"blocked-xor:fpr=0.1%"})));
  EXPECT_EQ(block(Cribble({"fpr=0.01%"})), block(Cribble({"ribbon:fpr=0.01%"})));
}

TEST(HugePages, CanBeDeclined) {
  const db::BlockBasedTableOptions table;
  for (const bool huge : {false, true}) {
    cribble_set_huge_pages(huge);
    const Policy policy = Cribble({.spec = "blocked:bits=64"});
    const std::unique_ptr<db::FilterBitsBuilder> builder(
        policy->GetBuilderWithContext(db::FilterBuildingContext(table)));
    const long before = HugePageRequests();
    for (int key = 0; key < 600'000; key++) builder->AddKey(std::to_string(key));
    std::unique_ptr<const char[]> owner;
    EXPECT_GT(builder->Finish(&owner).size(), 4 << 20);
    EXPECT_EQ(HugePageRequests() > before, huge);
  }
}

}  // namespace
