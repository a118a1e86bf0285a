// How the examples handle a failure.

#pragma once

#include <cribble.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(cribble_status status) {
  if (status != CRIBBLE_OK) {
    fprintf(stderr, "cribble: %s\n", cribble_last_error());
    exit(EXIT_FAILURE);
  }
}
