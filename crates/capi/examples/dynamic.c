// Keeps a filter of a cache's keys, which come and go, with no size given beforehand.
//
//   cc dynamic.c $(pkg-config --cflags --libs cribble) -o dynamic && ./dynamic

#include <cribble.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { KEYS = 100000, KEPT = 1000 };

int main(void) {
  cribble_dynamic* cached;
  check(cribble_dynamic_new(0.01, 0, 0, &cached));
  for (uint64_t key = 0; key < KEYS; key++) check(cribble_dynamic_insert(cached, &key, sizeof key));
  for (uint64_t key = KEPT; key < KEYS; key++) {
    if (cribble_dynamic_remove(cached, &key, sizeof key) != 1) return EXIT_FAILURE;
  }
  check(cribble_dynamic_shrink_to_fit(cached));

  size_t len;
  cribble_status status = cribble_dynamic_save(cached, NULL, 0, &len);
  if (status != CRIBBLE_BUFFER_TOO_SMALL) check(status);
  void* bytes = malloc(len);
  check(cribble_dynamic_save(cached, bytes, len, &len));
  cribble_dynamic_free(cached);

  // The stored bytes are probed in place, as any filter's are.
  cribble_filter* stored;
  check(cribble_filter_open(bytes, len, &stored));
  int kept = 0, gone = 0;
  for (uint64_t key = 0; key < KEYS; key++) {
    *(key < KEPT ? &kept : &gone) += cribble_filter_contains(stored, &key, sizeof key) != 0;
  }
  printf("%zu bytes; maybe for %d of %d keys and %d removed ones\n", len, kept, KEPT, gone);

  cribble_filter_free(stored);
  free(bytes);
  return kept == KEPT && gone < KEYS / 100 ? EXIT_SUCCESS : EXIT_FAILURE;
}
