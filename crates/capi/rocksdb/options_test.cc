// The policy's settings, through every route by which RocksDB takes them as text.

#include <gtest/gtest.h>
#include <rocksdb/convenience.h>

#include <fstream>
#include <thread>

#include "cribble_rocksdb_scan.h"
#include "harness.h"

using namespace harness;

// If set, the version that the plug-ins are told RocksDB has. The linker's --wrap sends them here.
static const char* loaded_version = nullptr;
std::string RealVersion(bool) asm("__real__ZN7rocksdb23GetRocksVersionAsStringB5cxx11Eb");
std::string ToldVersion(bool) asm("__wrap__ZN7rocksdb23GetRocksVersionAsStringB5cxx11Eb");
std::string ToldVersion(bool patch) { return loaded_version ? loaded_version : RealVersion(patch); }

namespace {

using Settings = cribble::FilterPolicyOptions;

const Keys kPresent = Scattered(0, 2000);
const Keys kAbsent = Scattered(2000, 2000);
// None of these is a default.
const Settings kStart = {"ribbon:fpr=0.1%,partition=4096", "blocked:bits=12", 3};

std::string Text(const Policy& policy) { return policy ? policy->ToString({}) : "no policy"; }
std::string Text(const Settings& settings) { return Text(Cribble(settings)); }
std::string Text(const db::Options& options) {
  return Text(options.table_factory->GetOptions<db::BlockBasedTableOptions>()->filter_policy);
}

db::Options OptionsWith(const Policy& policy) {
  db::BlockBasedTableOptions table;
  table.filter_policy = policy;
  db::Options options;
  options.table_factory.reset(db::NewBlockBasedTableFactory(table));
  return options;
}

Settings With(auto Settings::* field, auto value) {
  Settings settings = kStart;
  settings.*field = value;
  return settings;
}

// The ways to write one change to the policy in place, as a name and a value.
std::vector<std::pair<std::string, std::string>> Routes(const std::string& name,
                                                        const std::string& value) {
  const std::string both = name + "=" + value;
  std::vector<std::pair<std::string, std::string>> routes = {
      {"table_factory.filter_policy." + name, value},
      {"table_factory.filter_policy", "{" + both + "}"},
      {"block_based_table_factory", "{filter_policy={" + both + "}}"},
      {"block_based_table_factory", "{filter_policy={id=cribble;" + both + "}}"},
  };
  if (name == "spec") {
    routes.push_back({"table_factory.filter_policy", "cribble:" + value});
    routes.push_back({"block_based_table_factory", "{filter_policy=cribble:" + value + "}"});
    routes.push_back({"block_based_table_factory", "{filter_policy={id=cribble:" + value + "}}"});
  }
  return routes;
}

// Registering cannot be undone, so this runs in a process of its own.
TEST(UnregisteredDeathTest, FilesLoadWithoutThePolicy) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto loses_only_the_filters = [] {
    Database database;
    database.Open(Cribble(kStart));
    database.WriteTable(kPresent);
    database.Close();
    const db::Options stock = database.Saved();
    database.OpenWith(stock);
    Ok(database->SetOptions({{"write_buffer_size", "1000000"}}));
    return Text(stock) == "no policy" && database.MultiGet(kPresent) == kPresent.size() &&
           FalsePositiveRate(database, kAbsent) == 1;
  };
  EXPECT_EXIT(_exit(loses_only_the_filters() ? 0 : 1), testing::ExitedWithCode(0), "");
}

class Options : public testing::Test {
 protected:
  void SetUp() override { cribble::RegisterFilterPolicy(); }
};

TEST_F(Options, FilesRestoreThePolicy) {
  Database database;
  database.Open(Cribble(kStart));
  database.WriteTable(kPresent);
  database.Close();
  EXPECT_EQ(Text(database.Saved()), Text(kStart));
  EXPECT_NE(Text(kStart), Text(Settings()));
  database.OpenWith(database.Saved());
  Ok(database->SetOptions({{"write_buffer_size", "1000000"}}));
  EXPECT_EQ(database.MultiGet(kPresent), kPresent.size());
  EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
}

TEST_F(Options, FilesRestoreASpecWithWhiteSpace) {
  Database database;
  database.Open(Cribble({"ribbon:\n\tfpr=0.1% ,\r\n partition=4096\n", " blocked: bits=12", 3}));
  EXPECT_EQ(Text(database.Saved()), Text(kStart));
}

TEST_F(Options, StoredFilesWithHugePagesLoad) {
  cribble::RegisterScanFilters();
  Database database;
  // As cribble 0.1.0 wrote it, less the lines that are only RocksDB's.
  std::ofstream(database.path + "/OPTIONS-000001") << R"([Version]
  rocksdb_version=11.8.1
  options_file_version=1.1
[DBOptions]
[CFOptions "default"]
  table_properties_collectors={{{id=cribble.scan;huge_pages=false;spec=scan\:fpr=0.25%,until=\:;}}}
[TableOptions/BlockBasedTable "default"]
  filter_policy={id=cribble;huge_pages=false;bloom_before_level=3;bloom_spec=blocked\:bits=12;spec=ribbon\:fpr=0.1%,partition=4096;}
)";
  const db::Options saved = database.Saved();
  EXPECT_EQ(Text(saved), Text(kStart));
  db::Options fresh;
  Ok(cribble::AddScanFilters({"scan:fpr=0.25%,until=:"}, &fresh));
  std::string mismatch;
  EXPECT_TRUE(saved.table_properties_collector_factories.at(0)->AreEquivalent(
      {}, fresh.table_properties_collector_factories.at(0).get(), &mismatch))
      << mismatch;
}

TEST_F(Options, AnotherRocksDbIsRefused) {
  cribble::RegisterScanFilters();
  const Database database;
  std::unique_ptr<db::DB> opened;
  db::Options from_string;
  Ok(db::GetOptionsFromString(database.options, "block_based_table_factory={filter_policy=cribble}",
                              &from_string));
  loaded_version = "11.9.0";
  Policy policy;
  db::Options options;
  const db::Status refusals[] = {
      cribble::NewFilterPolicy({}, &policy),
      cribble::AddScanFilters({"scan:bits=17"}, &options),
      db::DB::Open(from_string, database.path, &opened),
      db::GetOptionsFromString(
          {}, "table_properties_collectors={{id=cribble.scan;spec=scan:bits=17}}", &options),
  };
  loaded_version = nullptr;
  for (const db::Status& status : refusals) {
    EXPECT_NE(status.ToString().find("not 11.9.0"), std::string::npos) << status.ToString();
  }
}

TEST_F(Options, StringsMakeAPolicy) {
  const std::pair<std::string, Settings> cases[] = {
      {"cribble", {}},
      {"cribble:none", {.spec = "none"}},
      {"cribble:ribbon:fpr=0.001", {.spec = "ribbon:fpr=0.001"}},
      {"cribble:ribbon:fpr=1%,partition=4096", {.spec = "ribbon:fpr=1%,partition=4096"}},
      {"cribble:fpr=0.01%", {.spec = "ribbon:fpr=0.0001"}},
      {"{id=cribble:ribbon:bits=9;bloom_before_level=1}",
       {.spec = "ribbon:bits=9", .bloom_before_level = 1}},
      {"{id=cribble;spec=ribbon:bits=9;bloom_spec=none;bloom_before_level=2}",
       {"ribbon:bits=9", "none", 2}},
  };
  for (const auto& [text, settings] : cases) {
    db::BlockBasedTableOptions table;
    Ok(db::GetBlockBasedTableOptionsFromString({}, {}, "filter_policy=" + text, &table));
    EXPECT_EQ(Text(table.filter_policy), Text(settings)) << text;
    db::Options options;
    Ok(db::GetOptionsFromString({}, "block_based_table_factory={filter_policy=" + text + "}",
                                &options));
    EXPECT_EQ(Text(options), Text(settings)) << text;
  }
}

TEST_F(Options, OneSettingChangesAndTheRestStay) {
  const std::tuple<std::string, std::string, Settings> cases[] = {
      {"spec", "ribbon:fpr=0.02", With(&Settings::spec, "ribbon:fpr=0.02")},
      {"spec", "fpr=2%", With(&Settings::spec, "blocked-xor:fpr=0.02")},
      {"spec", "none", With(&Settings::spec, "none")},
      {"bloom_spec", "classic:bits=9", With(&Settings::bloom_spec, "classic:bits=9")},
      {"bloom_before_level", "-1", With(&Settings::bloom_before_level, -1)},
  };
  Database database;
  for (const auto& [field, setting, expected] : cases) {
    for (const auto& [name, value] : Routes(field, setting)) {
      SCOPED_TRACE(name + "=" + value);
      database.Open(Cribble(kStart));
      Ok(database->SetOptions({{name, value}}));
      EXPECT_EQ(Text(database->GetOptions()), Text(expected));
      EXPECT_EQ(Text(database.Saved()), Text(expected));

      db::Options options;
      Ok(db::GetOptionsFromString(OptionsWith(Cribble(kStart)), name + "=" + value, &options));
      EXPECT_EQ(Text(options), Text(expected));
    }
  }
}

TEST_F(Options, AChangeReachesTheNextTable) {
  Database database;
  database.Open(Cribble({"none", "blocked:bits=12", 0}));
  database.WriteTable(kPresent);
  EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
  Ok(database->SetOptions({{"table_factory.filter_policy.bloom_before_level", "-1"}}));
  database.WriteTable(kPresent);
  EXPECT_NEAR(FalsePositiveRate(database, kAbsent), 0.5, 0.02);
}

TEST_F(Options, ABadChangeIsRefusedAndChangesNothing) {
  const std::pair<std::string, std::string> cases[] = {
      {"spec", "ribon:fpr=0.01"},       {"spec", "ribbon"},
      {"spec", "ribbon:fpr=1%,hash=7"}, {"bloom_spec", "blocked:bits=0"},
      {"bloom_before_level", "top"},    {"spec", "ribbon:fpr=1%,until=/"},
  };
  Database database;
  for (const auto& [field, setting] : cases) {
    const std::string cause = field.ends_with("spec") ? '"' + setting + '"' : field;
    for (const auto& [name, value] : Routes(field, setting)) {
      SCOPED_TRACE(name + "=" + value);
      database.Open(Cribble(kStart));
      const std::string refusal = database->SetOptions({{name, value}}).ToString();
      EXPECT_NE(refusal.find(cause), std::string::npos) << refusal;
      EXPECT_EQ(Text(database->GetOptions()), Text(kStart));
      EXPECT_EQ(Text(database.Saved()), Text(kStart));
      EXPECT_EQ(Text(database.options), Text(kStart));
      Ok(database->SetOptions({{"write_buffer_size", "1000000"}}));
      EXPECT_EQ(Text(database.Saved()), Text(kStart));
      database.Close();

      // Where RocksDB drops the parser's error, opening the database gives it.
      for (const bool escaped : {false, true}) {
        db::ConfigOptions config;
        config.input_strings_escaped = escaped;
        db::Options options;
        db::Status status = db::GetOptionsFromString(config, OptionsWith(Cribble(kStart)),
                                                     name + "=" + value, &options);
        if (!escaped && !name.ends_with("." + field)) {
          EXPECT_FALSE(status.ok());
        }
        std::unique_ptr<db::DB> opened;
        if (status.ok()) status = db::DB::Open(options, database.path, &opened);
        EXPECT_NE(status.ToString().find(cause), std::string::npos) << status.ToString();
      }
    }
  }
  database.Open(Cribble(kStart));
  EXPECT_FALSE(database->SetOptions({{"table_factory.filter_policy.spec", "ribon:bits=9"}}).ok());
  database.WriteTable(kPresent);
  EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.02);
}

TEST_F(Options, ABadNewPolicyIsRefused) {
  for (const std::string text : {"{id=cribble;spec=ribon:fpr=0.001}", "{id=cribble;spek=none}",
                                 "cribble:ribon:fpr=0.001", "cribble:ribbon", "cribble:"}) {
    SCOPED_TRACE(text);
    db::BlockBasedTableOptions table;
    EXPECT_FALSE(
        db::GetBlockBasedTableOptionsFromString({}, {}, "filter_policy=" + text, &table).ok());
    const std::string factory = "{filter_policy=" + text + "}";
    db::Options options;
    EXPECT_FALSE(
        db::GetOptionsFromString({}, "block_based_table_factory=" + factory, &options).ok());

    Database database;
    database.Open(nullptr);
    EXPECT_FALSE(database->SetOptions({{"block_based_table_factory", factory}}).ok());
    EXPECT_EQ(Text(database.Saved()), "no policy");
  }
}

TEST_F(Options, BadSpecsAreRefusedAtOnce) {
  for (const std::string spec : {"", "ribon:fpr=0.01", "ribbon:fpr=2", "ribbon:fpr=0.01,hash=7",
                                 "fpr=1%,prefix=4", "fpr=1%,until=;", "fpr=1%,until={,nth=every"}) {
    for (const auto& options : {Settings{.spec = spec}, {.bloom_spec = spec}}) {
      Policy policy;
      const db::Status status = cribble::NewFilterPolicy(options, &policy);
      EXPECT_TRUE(status.IsInvalidArgument());
      EXPECT_NE(status.ToString().find('"' + spec + '"'), std::string::npos);
      EXPECT_EQ(policy, nullptr);
    }
  }
}

TEST_F(Options, ChangeWhileTablesAreBuilt) {
  Database database;
  database.Open(Cribble());
  {
    const std::jthread changer([&] {
      for (int bits = 10; bits < 20; bits++) {
        const std::string spec = "blocked:bits=" + std::to_string(bits);
        Ok(database->SetOptions({{"table_factory.filter_policy.bloom_spec", spec}}));
      }
    });
    for (int table = 0; table < 10; table++) database.WriteTable(std::span(kPresent).first(500));
  }
  EXPECT_EQ(database.Get(kPresent), 500);
  EXPECT_LT(FalsePositiveRate(database, kAbsent), 0.03);
}

}  // namespace
