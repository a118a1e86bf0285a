// Watches cribble's allocations and makes them fail, and no one else's. The linker's --wrap reaches
// only the objects that it links, so this needs the static libcribble and the shared librocksdb.

#pragma once

// While it lives, the allocation after the first `allowed` fails, and with `for_good` all the rest.
class Starve {
 public:
  Starve(long allowed, bool for_good);
  ~Starve();

  // Whether an allocation has failed.
  bool Bit() const;
};

// How often cribble has asked for huge pages.
long HugePageRequests();

// How many filters have been opened with a check of every byte.
long VerifiedOpens();
