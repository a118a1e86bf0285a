// Writes and reads one filter block, for cribble_rocksdb.cc.
//
// A block is a cribble filter and then kMarker, stored under the compatibility name of RocksDB's
// own filters. So the policy reads the tables that the built-in ones wrote, by handing their blocks
// back to RocksDB, and the built-in ones read these tables as "maybe".

#pragma once

#include <cribble.h>
#include <rocksdb/env.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "handle.h"
#include "version.h"

// Private to RocksDB: put the root of its source tree on the include path.
#include "table/block_based/filter_policy_internal.h"

namespace cribble::detail {

namespace db = ROCKSDB_NAMESPACE;
using db::Slice;
using db::Status;

// RocksDB takes the fifth byte from the end of a filter as its number of probes, and answers
// "maybe" to everything if that is 0. The other values are its formats, present and future.
inline constexpr std::string_view kMarker("\0crib", 5);

// The shortest block that reads as "maybe". At five bytes or fewer RocksDB would answer "no".
inline constexpr std::string_view kAlwaysMaybe("\0\0\0\0\0\0", 6);

using SpecHandle = Handle<cribble_spec, cribble_spec_free>;
using BuilderHandle = Handle<cribble_builder, cribble_builder_free>;
using FilterHandle = Handle<cribble_filter, cribble_filter_free>;

// Without `verify` it takes constant time, and trusts RocksDB's checksum of the block.
inline cribble_status OpenBlock(const Slice& block, bool verify, FilterHandle* filter) {
  if (!block.ends_with(kMarker)) return CRIBBLE_NOT_A_FILTER;
  const auto open = verify ? cribble_filter_open : cribble_filter_open_unverified;
  cribble_filter* opened = nullptr;
  const cribble_status status = open(block.data(), block.size() - kMarker.size(), &opened);
  filter->reset(opened);
  return status;
}

// A checked spec.
struct Recipe {
  SpecHandle spec;
  // As the library writes it, with nothing that an OPTIONS file would take for its own syntax.
  const char* plain_text = nullptr;
  // RocksDB asks for the size after every data block, which is too often to solve the rate model.
  uint64_t least_bytes = 0;
  double bytes_per_key = 0;

  Status Parse(const std::string& text) {
    const std::string option = "cribble spec \"" + text + '"';
    constexpr uint64_t kTypicalKeys = 1'000'000;
    cribble_spec* parsed = nullptr;
    cribble_status status = cribble_spec_parse(text.c_str(), &parsed);
    spec.reset(parsed);
    uint8_t tag = 0;
    bool has_prefixes = false;
    uint64_t typical_bytes = 0;
    if (status != CRIBBLE_OK || cribble_spec_hash_tag(parsed, &tag) != CRIBBLE_OK ||
        cribble_spec_has_prefixes(parsed, &has_prefixes) != CRIBBLE_OK ||
        cribble_spec_text(parsed, &plain_text) != CRIBBLE_OK ||
        cribble_spec_estimate_bytes(parsed, 1, &least_bytes) != CRIBBLE_OK ||
        cribble_spec_estimate_bytes(parsed, kTypicalKeys, &typical_bytes) != CRIBBLE_OK) {
      return Status::InvalidArgument(option, cribble_last_error());
    }
    if (tag != 0) {
      return Status::InvalidArgument(option, "the policy hashes the keys, so hash= must be 0");
    }
    if (has_prefixes) {
      return Status::InvalidArgument(
          option, "RocksDB cuts the prefixes: set its prefix_extractor, not prefix= or until=");
    }
    bytes_per_key = static_cast<double>(typical_bytes) / kTypicalKeys;
    return Status::OK();
  }
};

// Builds the filter of one table, or each of its partitions in turn.
class Builder final : public db::FilterBitsBuilder {
 public:
  Builder(Recipe recipe, BuilderHandle builder, const db::FilterBuildingContext& context)
      : recipe_(std::move(recipe)),
        builder_(std::move(builder)),
        log_(context.info_log),
        verify_(context.table_options.detect_filter_construct_corruption) {}

  void AddKey(const Slice& key) override { last_key_ = Add(key); }

  void AddKeyAndAlt(const Slice& key, const Slice& alt) override {
    const uint64_t key_hash = Add(key);
    const uint64_t alt_hash = alt == key ? key_hash : Add(alt);
    last_key_ = key_hash;
    last_alt_ = alt_hash;
  }

  // Counted here because it must not be 0 after a key was offered, even if there was no memory for
  // it. RocksDB would leave out a last partition, and ask the one before it about those keys.
  size_t EstimateEntriesAdded() override { return entries_.load(std::memory_order_relaxed); }

  using db::FilterBitsBuilder::Finish;
  Slice Finish(std::unique_ptr<const char[]>* owner) override {
    const Slice block = Build(owner);
    cribble_builder_clear(builder_.get());
    entries_.store(0, std::memory_order_relaxed);
    // A prefix that spans two partitions belongs in both.
    last_key_ = last_alt_ = std::nullopt;
    return block;
  }

  Status MaybePostVerify(const Slice& block) override {
    const std::vector<uint64_t> hashes = std::exchange(to_verify_, {});
    if (hashes.empty()) return Status::OK();
    FilterHandle filter;
    // The handle is allocated last, so the bytes have passed their checksum by then.
    if (OpenBlock(block, /*verify=*/true, &filter) == CRIBBLE_OUT_OF_MEMORY) return Status::OK();
    const auto found = [&](uint64_t hash) {
      return cribble_filter_contains_hash(filter.get(), hash);
    };
    return filter && std::all_of(hashes.begin(), hashes.end(), found)
               ? Status::OK()
               : Status::Corruption("cribble: a new filter does not hold its keys");
  }

  size_t ApproximateNumEntries(size_t bytes) override {
    uint64_t keys = 0;
    cribble_spec_estimate_keys(recipe_.spec.get(), bytes - std::min(bytes, kMarker.size()), &keys);
    // RocksDB keeps only 32 bits. It also reckons that a partition will take 4 bytes a key, and
    // ends tables early to leave that much room, so `none` must not claim to hold any number.
    return std::min<uint64_t>({keys, 8 * bytes, UINT32_MAX});
  }

  size_t CalculateSpace(size_t entries) override {
    const auto payload = static_cast<size_t>(recipe_.bytes_per_key * static_cast<double>(entries));
    return recipe_.least_bytes + payload + kMarker.size();
  }

  double EstimatedFpRate(size_t entries, size_t /*bytes*/) override {
    double rate = 1;
    cribble_spec_estimate_fpr(recipe_.spec.get(), entries, &rate);
    return rate;
  }

 private:
  // Adds an entry unless it repeats the last key or prefix, and returns its hash. A failure to add
  // comes back from cribble_builder_finish.
  uint64_t Add(const Slice& entry) {
    uint64_t hash = 0;
    cribble_hash(entry.data(), entry.size(), &hash);
    if (hash != last_key_ && hash != last_alt_) {
      cribble_builder_add_hashes(builder_.get(), &hash, 1);
      if (verify_) to_verify_.push_back(hash);
      entries_.store(EstimateEntriesAdded() + 1, std::memory_order_relaxed);
    }
    return hash;
  }

  Slice Build(std::unique_ptr<const char[]>* owner) {
    size_t len = 0;
    if (cribble_builder_finish(builder_.get(), nullptr, 0, &len) != CRIBBLE_BUFFER_TOO_SMALL) {
      return GiveUp(cribble_last_error());
    }
    std::unique_ptr<char[]> block(new (std::nothrow) char[len + kMarker.size()]);
    if (!block) return GiveUp("out of memory");
    if (cribble_builder_finish(builder_.get(), block.get(), len, &len) != CRIBBLE_OK) {
      return GiveUp(cribble_last_error());
    }
    std::copy_n(kMarker.data(), kMarker.size(), block.get() + len);
    *owner = std::move(block);
    return Slice(owner->get(), len + kMarker.size());
  }

  // A filter only saves reads, so the lack of one is no reason to fail a flush. Nor may the block
  // be empty: RocksDB answers "no" for an empty partition.
  Slice GiveUp(const char* why) {
    db::Warn(log_, "cribble: writing a filter that passes every key: %s", why);
    to_verify_.clear();
    return kAlwaysMaybe;
  }

  const Recipe recipe_;
  const BuilderHandle builder_;
  db::Logger* const log_;
  const bool verify_;
  std::vector<uint64_t> to_verify_;
  // Both are in the filter being built, which is what makes it safe to skip their repeats.
  std::optional<uint64_t> last_key_, last_alt_;
  // One thread writes it. Under parallel compression another reads it.
  std::atomic<size_t> entries_ = 0;
};

// Probes a block in place. The C interface answers "maybe" when it fails.
class Reader final : public db::FilterBitsReader {
 public:
  explicit Reader(FilterHandle filter) : filter_(std::move(filter)) {}

  bool MayMatch(const Slice& key) override {
    return cribble_filter_contains(filter_.get(), key.data(), key.size()) != 0;
  }

  void MayMatch(int count, Slice** keys, bool* may_match) override {
    constexpr int kBatch = 32;  // As many as MultiGet asks at once.
    cribble_key batch[kBatch];
    for (int from = 0; from < count; from += kBatch) {
      const int size = std::min(kBatch, count - from);
      for (int i = 0; i < size; i++) batch[i] = {keys[from + i]->data(), keys[from + i]->size()};
      cribble_filter_contains_batch(filter_.get(), batch, size, may_match + from);
    }
  }

 private:
  const FilterHandle filter_;
};

}  // namespace cribble::detail
