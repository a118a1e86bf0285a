// RocksDB's two filters. The kernels are its own headers. The builders and readers that drive them
// are private to table/block_based/filter_policy.cc and take keys, so these classes make the same
// calls, with the same settings, from hashes.

#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "exports.h"
#include "util/bloom_impl.h"
#include "util/ribbon_config.h"
#include "util/ribbon_impl.h"

namespace {

using namespace ROCKSDB_NAMESPACE;

// MultiGetContext::MAX_BATCH_SIZE: a reader prefetches for this many keys, then checks them.
constexpr size_t kMultiGet = 32;
// How many prefetched lines the Bloom builder keeps waiting.
constexpr size_t kBuildLead = 8;
constexpr size_t kLine = 64;

// Zeroed bytes that start on a cache line. RocksDB leaves alignment to its allocator, so this is
// its best case.
class Lines {
 public:
  explicit Lines(size_t bytes) {
    const size_t rounded = (bytes + kLine - 1) / kLine * kLine;
    data_.reset(static_cast<char*>(std::aligned_alloc(kLine, rounded)));
    if (!data_) throw std::bad_alloc();
    std::memset(data_.get(), 0, rounded);
  }
  char* get() const { return data_.get(); }

 private:
  struct Free {
    void operator()(char* data) const { std::free(data); }
  };
  std::unique_ptr<char, Free> data_;
};

class Bloom {
  using Impl = FastLocalBloomImpl;

 public:
  Bloom(const uint64_t* hashes, size_t count)
      : bytes_((count * BLOOM_BITS + 8 * kLine - 1) / (8 * kLine) * kLine),
        probes_(Impl::ChooseNumProbes(1000 * BLOOM_BITS)),
        data_(bytes_) {
    // Stores through `data` could alias the members, so the loop works from copies.
    char* const data = data_.get();
    const uint32_t bytes = bytes_;
    const int probes = probes_;
    uint32_t offsets[kBuildLead];
    const auto fetch = [&](size_t i) {
      Impl::PrepareHash(Lower32of64(hashes[i]), bytes, data, &offsets[i % kBuildLead]);
    };
    const auto add = [&](size_t i) {
      Impl::AddHashPrepared(Upper32of64(hashes[i]), probes, data + offsets[i % kBuildLead]);
    };
    const size_t lead = std::min(kBuildLead, count);
    for (size_t i = 0; i < lead; ++i) fetch(i);
    for (size_t i = lead; i < count; ++i) {
      add(i - lead);
      fetch(i);
    }
    for (size_t i = count - lead; i < count; ++i) add(i);
  }

  size_t Bytes() const { return bytes_; }

  bool Contains(uint64_t hash) const {
    return Impl::HashMayMatch(Lower32of64(hash), Upper32of64(hash), bytes_, probes_, data_.get());
  }

  void ContainsBatch(const uint64_t* hashes, size_t count, bool* out) const {
    uint32_t offsets[kMultiGet];
    for (size_t from = 0; from < count; from += kMultiGet) {
      const size_t group = std::min(kMultiGet, count - from);
      for (size_t i = 0; i < group; ++i) {
        Impl::PrepareHash(Lower32of64(hashes[from + i]), bytes_, data_.get(), &offsets[i]);
      }
      for (size_t i = 0; i < group; ++i) {
        out[from + i] = Impl::HashMayMatchPrepared(Upper32of64(hashes[from + i]), probes_,
                                                   data_.get() + offsets[i]);
      }
    }
  }

 private:
  uint32_t bytes_;
  int probes_;
  Lines data_;
};

// The parameters of the Standard128 format.
struct Standard128 {
  using CoeffRow = Unsigned128;
  using Hash = uint64_t;
  using Index = uint32_t;
  using ResultRow = uint32_t;
  using Seed = uint32_t;
  static constexpr bool kAllowZeroStarts = false;
  static constexpr bool kFirstCoeffAlwaysOne = true;
  static constexpr bool kHomogeneous = false;
  static constexpr bool kIsFilter = true;
  static constexpr bool kUseSmash = false;
};

class Ribbon {
  using Settings = ribbon::StandardRehasherAdapter<Standard128>;
  using Sizing = ribbon::BandingConfigHelper1TS<ribbon::kOneIn20, Settings>;
  using Solution = ribbon::SerializableInterleavedSolution<Settings>;

 public:
  Ribbon(const uint64_t* hashes, size_t count)
      : slots_(Solution::RoundUpNumSlots(Sizing::GetNumSlots(count))),
        bytes_(Solution::GetBytesForOneInFpRate(slots_, RIBBON_ONE_IN, Upper32of64(hashes[0]))),
        data_(bytes_),
        solution_(data_.get(), bytes_) {
    ribbon::StandardBanding<Settings> banding;
    if (!banding.ResetAndFindSeedToSolve(slots_, hashes, hashes + count, hashes[0] & 255, 255)) {
      throw std::runtime_error("no seed solves RocksDB's ribbon");
    }
    solution_.BackSubstFrom(banding);
    hasher_.SetOrdinalSeed(banding.GetOrdinalSeed());
  }

  size_t Bytes() const { return bytes_; }

  bool Contains(uint64_t hash) const { return solution_.FilterQuery(hash, hasher_); }

  void ContainsBatch(const uint64_t* hashes, size_t count, bool* out) const {
    struct {
      uint64_t hash;
      uint32_t segment, columns, shift;
    } queries[kMultiGet];
    for (size_t from = 0; from < count; from += kMultiGet) {
      const size_t group = std::min(kMultiGet, count - from);
      for (size_t i = 0; i < group; ++i) {
        auto& q = queries[i];
        ribbon::InterleavedPrepareQuery(hashes[from + i], hasher_, solution_, &q.hash, &q.segment,
                                        &q.columns, &q.shift);
      }
      for (size_t i = 0; i < group; ++i) {
        const auto& q = queries[i];
        out[from + i] = ribbon::InterleavedFilterQuery(q.hash, q.segment, q.columns, q.shift,
                                                       hasher_, solution_);
      }
    }
  }

 private:
  uint32_t slots_;
  size_t bytes_;
  Lines data_;
  Solution solution_;
  ribbon::StandardHasher<Settings> hasher_;
};

}  // namespace

extern "C" constexpr Exports PEER_ROCKSDB_BLOOM = ExportsOf<Bloom>();
extern "C" constexpr Exports PEER_ROCKSDB_RIBBON = ExportsOf<Ribbon>();
