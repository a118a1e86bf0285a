// The C interface of a C++ peer. Every loop over keys is on this side of it, where the probe
// inlines, so that a peer is charged one foreign call a pass and none a key.
//
// A peer is a class with a constructor (hashes, count, setting) and the methods Bytes(),
// Contains(hash) and ContainsBatch(hashes, count, out).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

// Mirrored by `Exports` in benches/peers/cpp.rs.
struct Exports {
  void* (*build)(const uint64_t* hashes, size_t count, uint32_t setting);
  void (*destroy)(void* filter);
  size_t (*bytes)(const void* filter);
  void (*singles)(const void* filter, const uint64_t* hashes, size_t count, bool* out);
  void (*batches)(const void* filter, size_t size, const uint64_t* hashes, size_t count, bool* out);
  void (*in_turn)(const void* const* filters, size_t filter_count, const uint64_t* hashes,
                  size_t count, bool* out);
};

template <class Peer>
constexpr Exports ExportsOf() {
  return {
      .build = [](const uint64_t* hashes, size_t count, uint32_t setting) noexcept -> void* {
        return new Peer(hashes, count, setting);
      },
      .destroy = [](void* filter) noexcept { delete static_cast<Peer*>(filter); },
      .bytes = [](const void* filter) noexcept { return static_cast<const Peer*>(filter)->Bytes(); },
      .singles =
          [](const void* filter, const uint64_t* hashes, size_t count,
             bool* __restrict out) noexcept {
            const Peer& peer = *static_cast<const Peer*>(filter);
            for (size_t i = 0; i < count; ++i) out[i] = peer.Contains(hashes[i]);
          },
      .batches =
          [](const void* filter, size_t size, const uint64_t* hashes, size_t count,
             bool* __restrict out) noexcept {
            const Peer& peer = *static_cast<const Peer*>(filter);
            for (size_t from = 0; from < count; from += size) {
              peer.ContainsBatch(hashes + from, std::min(size, count - from), out + from);
            }
          },
      .in_turn =
          [](const void* const* filters, size_t filter_count, const uint64_t* hashes, size_t count,
             bool* __restrict out) noexcept {
            for (size_t from = 0; from < count; from += filter_count) {
              const size_t turn = std::min(filter_count, count - from);
              for (size_t i = 0; i < turn; ++i) {
                out[from + i] = static_cast<const Peer*>(filters[i])->Contains(hashes[from + i]);
              }
            }
          },
  };
}
