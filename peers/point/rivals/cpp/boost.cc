// Boost.Bloom's fastest configuration, through its bulk calls.

#include <boost/bloom/fast_multiblock32.hpp>
#include <boost/bloom/filter.hpp>
#include <type_traits>

#include "exports.h"

namespace {

// Declaring the hash avalanching spares the filter from mixing it again.
struct AlreadyHashed {
  using is_avalanching = std::true_type;
  size_t operator()(uint64_t hash) const { return hash; }
};

class Bloom {
 public:
  Bloom(const uint64_t* hashes, size_t count)
      : filter_(hashes, hashes + count, count * BLOOM_BITS) {}

  size_t Bytes() const { return filter_.array().size(); }

  bool Contains(uint64_t hash) const { return filter_.may_contain(hash); }

  // Inlining the bulk call keeps the callback's `out` in a register.
  [[gnu::flatten]] void ContainsBatch(const uint64_t* hashes, size_t count, bool* out) const {
    filter_.may_contain(hashes, hashes + count, [&out](uint64_t, bool maybe) { *out++ = maybe; });
  }

 private:
  boost::bloom::filter<uint64_t, 1, boost::bloom::fast_multiblock32<8>, 0, AlreadyHashed> filter_;
};

}  // namespace

extern "C" constexpr Exports PEER_BOOST_BLOOM = ExportsOf<Bloom>();
