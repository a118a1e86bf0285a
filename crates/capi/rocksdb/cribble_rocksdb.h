// A RocksDB filter policy that writes cribble's filters. See docs/rocksdb.md.

#pragma once

#include <rocksdb/filter_policy.h>
#include <rocksdb/status.h>

#include <memory>
#include <string>

namespace cribble {

struct FilterPolicyOptions {
  // The filter of long-lived tables. With no family named it is blocked-xor down to a rate of 0.1%,
  // and ribbon below.
  std::string spec = "fpr=1%";

  // The filter of tables that are soon rewritten, where the time to build counts most.
  std::string bloom_spec = "blocked:fpr=0.01";

  // As for rocksdb::NewRibbonFilterPolicy: tables made for a lower-numbered level get `bloom_spec`,
  // and a flush counts as level -1. So 0 means flushes only, -1 never, and INT_MAX always.
  int bloom_before_level = 0;
};

// Makes a policy for BlockBasedTableOptions::filter_policy. If a spec is bad, or the RocksDB in use
// is not the one this was compiled for, it says so and leaves `*policy` alone.
ROCKSDB_NAMESPACE::Status NewFilterPolicy(
    const FilterPolicyOptions& options,
    std::shared_ptr<const ROCKSDB_NAMESPACE::FilterPolicy>* policy);

// Lets RocksDB make the policy from an options string or an OPTIONS file, as
// "{id=cribble;spec=SPEC;...}" or "cribble:SPEC". It may be called more than once, from any
// thread.
void RegisterFilterPolicy();

}  // namespace cribble
