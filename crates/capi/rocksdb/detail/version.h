// The one release of RocksDB that the plug-ins are known to be right for.
//
// The policy implements its private classes. The scan filters count on what its source does and no
// header promises: TableCache::NewIterator applies the range deletions of a table that
// `table_filter` skips. Check both before admitting another release.

#pragma once

#include <rocksdb/status.h>
#include <rocksdb/version.h>

#include <string>

static_assert(ROCKSDB_MAJOR == 11 && ROCKSDB_MINOR == 8 && ROCKSDB_PATCH == 1,
              "cribble's plug-ins are for RocksDB 11.8.1");

namespace cribble::detail {

// The shared library's name carries only its major version, so the loader accepts others.
inline ROCKSDB_NAMESPACE::Status CheckVersion() {
  const std::string version = ROCKSDB_NAMESPACE::GetRocksVersionAsString();
  if (version == "11.8.1") return {};
  return ROCKSDB_NAMESPACE::Status::InvalidArgument(
      "cribble's plug-ins are for RocksDB 11.8.1, not " + version);
}

}  // namespace cribble::detail
