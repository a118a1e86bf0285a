// Builds two locators of which table holds each user, merges them, and looks a user up twice: in
// the whole locator, and by reading only its index and one page, as from an object store.
//
//   cc locator.c $(pkg-config --cflags --libs cribble) -o locator && ./locator

#include <cribble.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { TABLES = 50, USERS_PER_TABLE = 1000, USERS = 2 * TABLES * USERS_PER_TABLE };

typedef struct {
  char* bytes;
  size_t len;
} file;

static uint64_t user(int id) {
  uint64_t hash;
  check(cribble_hash(&id, sizeof id, &hash));
  return hash;
}

// The locator of tables 0 to TABLES - 1, which hold the users from `first` on.
static file build(int first) {
  cribble_locator_builder* builder;
  check(cribble_locator_builder_new(0.001, USERS, 0, &builder));
  for (int i = 0; i < TABLES * USERS_PER_TABLE; i++) {
    uint64_t hash = user(first + i);
    check(cribble_locator_builder_add_hashes(builder, (uint32_t)(i / USERS_PER_TABLE), &hash, 1));
  }
  file built;
  cribble_status status = cribble_locator_builder_finish(builder, NULL, 0, &built.len);
  if (status != CRIBBLE_BUFFER_TOO_SMALL) check(status);
  built.bytes = malloc(built.len);
  check(cribble_locator_builder_finish(builder, built.bytes, built.len, &built.len));
  cribble_locator_builder_free(builder);
  return built;
}

static cribble_locator_index* open_index(file locator) {
  const char* tail = locator.bytes + locator.len - CRIBBLE_LOCATOR_TAIL_LEN;
  cribble_extent at;
  cribble_locator_index* index;
  check(cribble_locator_index_locate(tail, CRIBBLE_LOCATOR_TAIL_LEN, locator.len, &at));
  check(cribble_locator_index_open(locator.bytes + at.offset, at.len, &index));
  return index;
}

// The merge's context is three files: its two inputs, and its result.
static const void* read_input(void* files, size_t input, cribble_extent extent) {
  return ((file*)files)[input].bytes + extent.offset;
}

static bool append(void* files, const void* data, size_t len) {
  file* result = (file*)files + 2;
  char* grown = realloc(result->bytes, result->len + len + 1);
  if (!grown) return false;
  memcpy(grown + result->len, data, len);
  *result = (file){grown, result->len + len};
  return true;
}

static bool renumber(void* files, size_t input, uint32_t* place) {
  (void)files;
  *place += (uint32_t)input * TABLES;
  return true;
}

int main(void) {
  file files[3] = {build(0), build(USERS / 2), {NULL, 0}};
  cribble_locator_index* inputs[2] = {open_index(files[0]), open_index(files[1])};
  const cribble_merge_calls calls = {files, read_input, append, renumber};
  check(cribble_locator_merge((const cribble_locator_index* const*)inputs, 2, &calls));

  const uint64_t hash = user(73210);
  uint32_t loaded[2 * TABLES], cold[2 * TABLES];
  size_t found_loaded, found_cold;
  cribble_locator* locator;
  check(cribble_locator_open(files[2].bytes, files[2].len, &locator));
  check(cribble_locator_places(locator, hash, loaded, 2 * TABLES, &found_loaded));

  cribble_locator_index* index = open_index(files[2]);
  cribble_extent page;
  check(cribble_locator_index_extent(index, hash, &page));
  check(cribble_locator_index_places(index, hash, page.offset, files[2].bytes + page.offset,
                                     page.len, cold, 2 * TABLES, &found_cold));

  bool right = found_loaded == 1 && loaded[0] == 73 && found_cold == 1 && cold[0] == 73;
  if (right) printf("table %u, by %u of %zu bytes\n", cold[0], (unsigned)page.len, files[2].len);

  cribble_locator_free(locator);  // before the bytes that they borrow
  cribble_locator_index_free(index);
  for (int i = 0; i < 2; i++) cribble_locator_index_free(inputs[i]);
  for (int i = 0; i < 3; i++) free(files[i].bytes);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
