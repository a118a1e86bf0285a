#include "starve.h"

#include <cribble.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstddef>

namespace {

std::atomic<long> left = LONG_MAX;
std::atomic<bool> lasting = false;
std::atomic<long> huge_page_requests = 0;
std::atomic<long> verified_opens = 0;

bool Refuse() {
  const long before = left--;
  return before == 0 || (before < 0 && lasting);
}

}  // namespace

Starve::Starve(long allowed, bool for_good) {
  lasting = for_good;
  left = allowed;
}

Starve::~Starve() { left = LONG_MAX; }

bool Starve::Bit() const { return left < 0; }

long HugePageRequests() { return huge_page_requests; }

long VerifiedOpens() { return verified_opens; }

extern "C" {

void* __real_malloc(size_t);
void* __real_calloc(size_t, size_t);
void* __real_realloc(void*, size_t);
int __real_posix_memalign(void**, size_t, size_t);
int __real_madvise(void*, size_t, int);
cribble_status __real_cribble_filter_open(const void*, size_t, cribble_filter**);

void* __wrap_malloc(size_t size) { return Refuse() ? nullptr : __real_malloc(size); }

void* __wrap_calloc(size_t count, size_t size) {
  return Refuse() ? nullptr : __real_calloc(count, size);
}

void* __wrap_realloc(void* old, size_t size) {
  return Refuse() ? nullptr : __real_realloc(old, size);
}

int __wrap_posix_memalign(void** out, size_t align, size_t size) {
  return Refuse() ? ENOMEM : __real_posix_memalign(out, align, size);
}

int __wrap_madvise(void* start, size_t size, int advice) {
  huge_page_requests += advice == MADV_HUGEPAGE;
  return __real_madvise(start, size, advice);
}

cribble_status __wrap_cribble_filter_open(const void* data, size_t len, cribble_filter** out) {
  verified_opens++;
  return __real_cribble_filter_open(data, len, out);
}
}
