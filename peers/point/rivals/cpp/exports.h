// The C interface of a C++ peer. Every loop over keys is on this side of it, where the probe
// inlines. The loops are those of subject/src/lib.rs.
//
// A peer is a class with a constructor (hashes, count) and the methods Bytes(), Contains(hash) and
// ContainsBatch(hashes, count, out).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

// These two are mirrored in the `subject` crate.
enum class Call { kBatch, kBatch32, kSingle, kDependent };

struct Exports {
  void* (*build)(const uint64_t* hashes, size_t filters, size_t each);
  void (*destroy)(void* set);
  size_t (*bytes)(const void* set);
  void (*probe)(const void* set, Call call, const uint64_t* hashes, size_t count, bool* out);
};

// Returns `hash`, which the CPU cannot know until it has `answer`.
inline uint64_t After(bool answer, uint64_t hash) {
  uint64_t hidden = answer;
  asm("" : "+r"(hidden));
  return hash ^ (hidden >> 1);
}

template <bool kDependent, class Peer>
[[gnu::noinline, gnu::flatten]] void Singles(const std::vector<Peer>& set, const uint64_t* hashes,
                                             size_t count, bool* __restrict out) {
  bool last = false;
  const auto probe = [&](const Peer& peer, size_t i) {
    out[i] = last = peer.Contains(kDependent ? After(last, hashes[i]) : hashes[i]);
  };
  if (set.size() == 1) {
    for (size_t i = 0; i < count; ++i) probe(set[0], i);
    return;
  }
  for (size_t from = 0; from < count; from += set.size()) {
    const size_t turn = std::min(set.size(), count - from);
    for (size_t i = 0; i < turn; ++i) probe(set[i], from + i);
  }
}

template <class Peer>
[[gnu::noinline]] void Batches(const Peer& peer, size_t size, const uint64_t* hashes, size_t count,
                               bool* __restrict out) {
  for (size_t from = 0; from < count; from += size) {
    peer.ContainsBatch(hashes + from, std::min(size, count - from), out + from);
  }
}

template <class Peer>
constexpr Exports ExportsOf() {
  using Set = std::vector<Peer>;
  return {
      .build = [](const uint64_t* hashes, size_t filters, size_t each) noexcept -> void* {
        Set* set = new Set;
        set->reserve(filters);
        for (size_t i = 0; i < filters; ++i) set->emplace_back(hashes + i * each, each);
        return set;
      },
      .destroy = [](void* set) noexcept { delete static_cast<Set*>(set); },
      .bytes =
          [](const void* set) noexcept {
            size_t bytes = 0;
            for (const Peer& peer : *static_cast<const Set*>(set)) bytes += peer.Bytes();
            return bytes;
          },
      .probe =
          [](const void* erased, Call call, const uint64_t* hashes, size_t count,
             bool* out) noexcept {
            const Set& set = *static_cast<const Set*>(erased);
            switch (call) {
              case Call::kBatch:
                return Batches(set[0], count, hashes, count, out);
              case Call::kBatch32:
                return Batches(set[0], 32, hashes, count, out);
              case Call::kSingle:
                return Singles<false>(set, hashes, count, out);
              case Call::kDependent:
                return Singles<true>(set, hashes, count, out);
            }
          },
  };
}
