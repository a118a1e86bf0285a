// Opens a database with cribble's filters, and reads through them. Usage: example DIRECTORY

#include <rocksdb/db.h>
#include <rocksdb/perf_context.h>
#include <rocksdb/table.h>

#include <iostream>

#include "cribble_rocksdb.h"

static void Check(const rocksdb::Status& status) {
  if (status.ok()) return;
  std::cerr << status.ToString() << "\n";
  std::exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) Check(rocksdb::Status::InvalidArgument("usage: example DIRECTORY"));

  rocksdb::BlockBasedTableOptions table;
  Check(cribble::NewFilterPolicy({.spec = "fpr=1%"}, &table.filter_policy));

  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  std::unique_ptr<rocksdb::DB> db;
  Check(rocksdb::DB::Open(options, argv[1], &db));

  for (int i = 0; i < 20'000; i += 2) Check(db->Put({}, std::to_string(i), "even"));
  Check(db->Flush({}));

  rocksdb::SetPerfLevel(rocksdb::PerfLevel::kEnableCount);
  std::string value;
  Check(db->Get({}, "1234", &value));
  for (int i = 1; i < 20'000; i += 2) db->Get({}, std::to_string(i), &value).PermitUncheckedError();
  const uint64_t skipped = rocksdb::get_perf_context()->bloom_sst_miss_count;
  std::cout << "filters saved " << skipped << " table reads for 10000 absent keys\n";
  return skipped > 0 ? 0 : 1;
}
