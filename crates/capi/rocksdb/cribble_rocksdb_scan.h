// Scan filters for RocksDB, which let an iterator over a short range skip the tables that have no
// key in it. See docs/rocksdb.md.

#pragma once

#include <rocksdb/options.h>
#include <rocksdb/status.h>

#include <string>

namespace cribble {

struct ScanFilterOptions {
  // It has no default, since it depends on how the keys are laid out: "scan:bits=17,stem=4".
  std::string spec;
};

// Makes a column family store a scan filter among the properties of each new table, in place of any
// that an earlier call asked for. Set the comparator first. If the spec is bad, the comparator is
// not RocksDB's bytewise one or its reverse, or the RocksDB in use is not the one this was compiled
// for, it says so and leaves `*family` alone.
ROCKSDB_NAMESPACE::Status AddScanFilters(const ScanFilterOptions& options,
                                         ROCKSDB_NAMESPACE::ColumnFamilyOptions* family);

// Options for an iterator over the keys from `lower` up to but not including `upper`, in the
// comparator's order. They are `base` with its two bounds and its table_filter replaced.
//
// Change none of those three afterwards: the filter owns copies of the bounds, and hides tables
// that a wider range would need. An iterator keeps its own copy of them all.
ROCKSDB_NAMESPACE::ReadOptions ScanOptions(const ROCKSDB_NAMESPACE::Slice& lower,
                                           const ROCKSDB_NAMESPACE::Slice& upper,
                                           ROCKSDB_NAMESPACE::ReadOptions base = {});

// Lets RocksDB restore the setting from an OPTIONS file or an options string, as
// "table_properties_collectors={{id=cribble.scan;spec=SPEC}}". It may be called more than once,
// from any thread.
void RegisterScanFilters();

}  // namespace cribble
