// The plug-ins, for callers that hold the handles of RocksDB's C interface. bridge.rs declares
// these. A failure leaves a message in `*error`, as that interface does.

#include <rocksdb/c.h>
#include <rocksdb/table.h>

#include <cstring>

#include "cribble_rocksdb.h"
#include "cribble_rocksdb_scan.h"
#include "detail/version.h"

namespace {

namespace db = ROCKSDB_NAMESPACE;

bool Report(const db::Status& status, char** error) {
  if (!status.ok()) *error = strdup(status.ToString().c_str());
  return status.ok();
}

// db/c.cc of the pinned release defines each handle as a struct that starts with the C++ object.
// Another release may lay both out differently, so look inside only after this has passed.
bool Pinned(char** error) { return Report(cribble::detail::CheckVersion(), error); }

db::Options& Inside(rocksdb_options_t* handle) { return *reinterpret_cast<db::Options*>(handle); }

db::ReadOptions& Inside(rocksdb_readoptions_t* handle) {
  return *reinterpret_cast<db::ReadOptions*>(handle);
}

db::Status SetFilter(const char* spec, std::shared_ptr<db::TableFactory>& factory) {
  const auto* current = factory->GetOptions<db::BlockBasedTableOptions>();
  if (!current) {
    return db::Status::NotSupported("a filter needs block-based tables, not", factory->Name());
  }
  // Copies of the options share the factory, so it is replaced and not changed.
  db::BlockBasedTableOptions table = *current;
  const db::Status status =
      cribble::NewFilterPolicy({.spec = spec, .bloom_before_level = -1}, &table.filter_policy);
  if (status.ok()) factory.reset(db::NewBlockBasedTableFactory(table));
  return status;
}

}  // namespace

extern "C" {

void cribble_rocksdb_register() noexcept {
  cribble::RegisterFilterPolicy();
  cribble::RegisterScanFilters();
}

void cribble_rocksdb_set_filter(rocksdb_options_t* options, const char* spec,
                                char** error) noexcept {
  if (Pinned(error)) Report(SetFilter(spec, Inside(options).table_factory), error);
}

void cribble_rocksdb_set_scan_filter(rocksdb_options_t* options, const char* spec,
                                     char** error) noexcept {
  if (Pinned(error)) Report(cribble::AddScanFilters({.spec = spec}, &Inside(options)), error);
}

void cribble_rocksdb_set_range(rocksdb_readoptions_t* read, const char* lower, size_t lower_len,
                               const char* upper, size_t upper_len, char** error) noexcept {
  if (!Pinned(error)) return;
  Inside(read) = cribble::ScanOptions({lower, lower_len}, {upper, upper_len});
  // Otherwise a prefix extractor would lose the rows of a range that spans prefixes.
  Inside(read).total_order_seek = true;
}
}
