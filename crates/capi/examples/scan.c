// Builds a scan filter of one sensor's readings, and asks it about stretches of time.
//
//   cc scan.c $(pkg-config --cflags --libs cribble) -o scan && ./scan

#include <cribble.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { READINGS = 100000, INTERVAL = 600, STEM_BYTES = 4, KEY_BYTES = STEM_BYTES + 8 };

// The sensor's name, then the time in big-endian order, so that keys sort by time.
static void reading(uint64_t time, unsigned char key[KEY_BYTES]) {
  memcpy(key, "roof", STEM_BYTES);
  for (int i = KEY_BYTES - 1; i >= STEM_BYTES; i--, time >>= 8) key[i] = (unsigned char)time;
}

// Counts the "maybe" answers for the 32 seconds that start `delay` seconds after each reading.
static int count_maybe(const cribble_scan_filter* filter, uint64_t delay) {
  int count = 0;
  for (uint64_t i = 0; i < READINGS; i++) {
    unsigned char first[KEY_BYTES], last[KEY_BYTES];
    reading(i * INTERVAL + delay, first);
    reading(i * INTERVAL + delay + 31, last);
    count += cribble_scan_filter_overlaps(filter, first, KEY_BYTES, last, KEY_BYTES) != 0;
  }
  return count;
}

int main(void) {
  cribble_scan_spec* spec;
  cribble_scan_builder* builder;
  check(cribble_scan_spec_parse("scan:fpr=0.25%,span=32,stem=4", &spec));
  check(cribble_scan_builder_new(spec, &builder));
  cribble_scan_spec_free(spec);
  for (uint64_t i = 0; i < READINGS; i++) {
    unsigned char key[KEY_BYTES];
    reading(i * INTERVAL, key);
    check(cribble_scan_builder_add(builder, key, KEY_BYTES));
  }

  size_t len;
  cribble_status status = cribble_scan_builder_finish(builder, NULL, 0, &len);
  if (status != CRIBBLE_BUFFER_TOO_SMALL) check(status);
  void* bytes = malloc(len);
  check(cribble_scan_builder_finish(builder, bytes, len, &len));
  cribble_scan_builder_free(builder);

  cribble_scan_filter* filter;
  check(cribble_scan_filter_open(bytes, len, &filter));
  int full = count_maybe(filter, 0);
  int empty = count_maybe(filter, 1);
  printf("%.2f bits a key; maybe for %d of %d ranges with a key and %.2f%% of empty ones\n",
         8.0 * (double)len / READINGS, full, READINGS, 100.0 * empty / READINGS);

  cribble_scan_filter_free(filter);  // before the bytes that it borrows
  free(bytes);
  return full == READINGS && empty < READINGS / 100 ? EXIT_SUCCESS : EXIT_FAILURE;
}
