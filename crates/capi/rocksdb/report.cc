// Prints the Markdown table of docs/rocksdb.md. Usage: report [KEYS]

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "harness.h"

using namespace harness;

namespace {

constexpr int kRounds = 3;
constexpr size_t kInputTables = 4;

struct Row {
  const char* name;
  Policy policy;
  bool partitioned = false;
  uint64_t filter_bytes = 0;
  double rate = 0;
  double multiget_seconds = INFINITY;
  double compaction_seconds = INFINITY;
};

void KeepFastest(double& best, const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  best = std::min(best, took.count());
}

// Compacts a copy of the tables in `source` under the row's policy, then reads it.
void Measure(Row& row, const Database& source, const Keys& present, const Keys& absent) {
  Database database;
  std::filesystem::copy(source.path, database.path);
  database.table.block_cache = db::NewLRUCache(size_t{1} << 30);
  if (row.partitioned) Partition(database.table);
  database.Open(row.policy);
  KeepFastest(row.compaction_seconds, [&] { database.Compact(); });
  row.filter_bytes = database.FilterBytes();
  if (database.MultiGet(present) != present.size()) throw std::runtime_error("a key was lost");
  row.rate = FalsePositiveRate(database, absent);  // This also warms the block cache.
  KeepFastest(row.multiget_seconds, [&] { database.MultiGet(absent); });
}

}  // namespace

int main(int argc, char** argv) try {
  const size_t count = argc > 1 ? std::stoul(argv[1]) : 1'000'000;
  if (count < 1000) throw std::runtime_error("it takes at least 1000 keys");
  const Keys keys = Scattered(0, count);
  const Keys present = Scattered(0, count / 100);
  const Keys absent = Scattered(count, count / 4);

  Database source;
  source.Open(nullptr);
  const size_t share = (count + kInputTables - 1) / kInputTables;
  for (size_t from = 0; from < count; from += share) {
    source.WriteTable(std::span(keys).subspan(from, std::min(share, count - from)));
  }
  source.Close();

  // RocksDB's "10 bits" stands for a rate of 0.95%.
  const Policy blocked = CribbleEverywhere("blocked:fpr=0.0095");
  const Policy ribbon = CribbleEverywhere("ribbon:fpr=0.0095");
  std::vector<Row> rows = {
      {"no filter", nullptr},
      {"RocksDB Bloom", RocksBloom()},
      {"cribble `blocked`", blocked},
      {"RocksDB ribbon", RocksRibbon()},
      {"cribble `ribbon`", ribbon},
      {"cribble `ribbon-compact`", CribbleEverywhere("ribbon-compact:fpr=0.0095")},
      {"RocksDB Bloom, partitioned", RocksBloom(), true},
      {"cribble `blocked`, partitioned", blocked, true},
      {"RocksDB ribbon, partitioned", RocksRibbon(), true},
      {"cribble `ribbon`, partitioned", ribbon, true},
  };
  // Taking turns spreads any drift in the machine's speed over all the rows.
  for (int round = 0; round < kRounds; round++) {
    for (Row& row : rows) Measure(row, source, present, absent);
  }

  std::printf("| Filter | Filter bytes | Bits a key | False positives | MultiGet, ns a key |");
  std::printf(" Compaction, ms |\n|---|--:|--:|--:|--:|--:|\n");
  for (const Row& row : rows) {
    std::printf("| %s | %.0f | %.2f | %.2f%% | %.0f | %.0f |\n", row.name, 1.0 * row.filter_bytes,
                8.0 * row.filter_bytes / count, 100 * row.rate,
                1e9 * row.multiget_seconds / absent.size(), 1e3 * row.compaction_seconds);
  }
  std::printf("\n%zu keys stored, %zu absent keys asked for.\n", count, absent.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "report: %s\n", error.what());
  return 1;
}
