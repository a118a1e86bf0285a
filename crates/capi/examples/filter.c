// Builds a filter, opens it as if it had been read back from a file, and probes it.
//
//   cc filter.c $(pkg-config --cflags --libs cribble) -o filter && ./filter ribbon:fpr=0.01

#include <cribble.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { KEYS = 100000, BATCH = 1000, KEY_BYTES = 24 };

static cribble_key user(int id, char text[KEY_BYTES]) {
  return (cribble_key){text, (size_t)snprintf(text, KEY_BYTES, "user:%d", id)};
}

// Returns the filter of users 0 to KEYS - 1, for the caller to free.
static void* build(const char* spec_text, size_t* len) {
  cribble_spec* spec;
  cribble_builder* builder;
  check(cribble_spec_parse(spec_text, &spec));
  check(cribble_builder_new(spec, &builder));
  cribble_spec_free(spec);

  for (int id = 0; id < KEYS; id++) {
    char text[KEY_BYTES];
    cribble_key key = user(id, text);
    check(cribble_builder_add(builder, key.data, key.len));
  }

  // The first call builds the filter and gives its size. The second copies it out.
  cribble_status status = cribble_builder_finish(builder, NULL, 0, len);
  if (status != CRIBBLE_BUFFER_TOO_SMALL) check(status);
  void* bytes = malloc(*len);
  check(cribble_builder_finish(builder, bytes, *len, len));
  cribble_builder_free(builder);
  return bytes;
}

// Counts the "maybe" answers for KEYS users, from `first` on.
static int count_maybe(const cribble_filter* filter, int first) {
  int count = 0;
  for (int from = first; from < first + KEYS; from += BATCH) {
    char texts[BATCH][KEY_BYTES];
    cribble_key keys[BATCH];
    bool maybe[BATCH];
    for (int i = 0; i < BATCH; i++) keys[i] = user(from + i, texts[i]);
    check(cribble_filter_contains_batch(filter, keys, BATCH, maybe));
    for (int i = 0; i < BATCH; i++) count += maybe[i];
  }
  return count;
}

int main(int argc, char** argv) {
  size_t len;
  void* bytes = build(argc > 1 ? argv[1] : "fpr=1%", &len);

  cribble_filter* filter;
  check(cribble_filter_open(bytes, len, &filter));

  // One probe by key, and one by a hash that would serve any number of filters.
  uint64_t hash;
  check(cribble_hash("user:7", 6, &hash));
  bool found =
      cribble_filter_contains(filter, "user:7", 6) && cribble_filter_contains_hash(filter, hash);

  int present = count_maybe(filter, 0);
  int absent = count_maybe(filter, KEYS);
  printf("%.2f bits a key; maybe for %d of %d present keys and %.2f%% of absent ones\n",
         8.0 * (double)len / KEYS, present, KEYS, 100.0 * absent / KEYS);

  cribble_filter_free(filter);  // before the bytes that it borrows
  free(bytes);
  return found && present == KEYS ? EXIT_SUCCESS : EXIT_FAILURE;
}
