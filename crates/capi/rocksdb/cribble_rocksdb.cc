// The policy: its settings, as RocksDB's option strings read and change them, and which spec a
// table gets.

#include "cribble_rocksdb.h"

#include <rocksdb/convenience.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/object_registry.h>
#include <rocksdb/utilities/options_type.h>

#include <atomic>
#include <climits>
#include <cstddef>
#include <mutex>

#include "detail/filter_block.h"

namespace cribble {
namespace {

using namespace detail;
using Changes = std::unordered_map<std::string, std::string>;
using Fields = std::unordered_map<std::string, db::OptionTypeInfo>;

constexpr const char* kId = "cribble";
constexpr std::string_view kIdWithSpec = "cribble:";

// To change a policy's settings RocksDB may make a new policy, and give it the old one's options
// with the changes written over them. This option repeats the old settings where no change reaches
// them, so that the new policy can keep them if a change is bad.
constexpr const char* kInherited = "inherited";

// Stands among the options of a policy whose last change was bad. See Policy::AreEquivalent.
constexpr const char* kRefused = "refused";

// Guards the settings of every policy, since SetOptions changes them while tables are being built.
// One lock for all, because RocksDB's serializers are given a field and not its owner.
std::recursive_mutex settings_mutex;

db::OptionTypeInfo Field(int offset, db::OptionType type) {
  db::OptionTypeInfo field(offset, type, db::OptionVerificationType::kNormal,
                           db::OptionTypeFlags::kMutable);
  return field.SetSerializeFunc([type](const auto& config, const auto& name, auto at, auto text) {
    const std::lock_guard lock(settings_mutex);
    return db::OptionTypeInfo(0, type).Serialize(config, name, at, text);
  });
}

const Fields& Settings() {
  using Options = FilterPolicyOptions;
  static const Fields fields = {
      {"spec", Field(offsetof(Options, spec), db::OptionType::kString)},
      {"bloom_spec", Field(offsetof(Options, bloom_spec), db::OptionType::kString)},
      {"bloom_before_level", Field(offsetof(Options, bloom_before_level), db::OptionType::kInt)},
      // Stored OPTIONS files may have it.
      {"huge_pages",
       {0, db::OptionType::kBoolean, db::OptionVerificationType::kDeprecated,
        db::OptionTypeFlags::kMutable}},
  };
  return fields;
}

const Fields& Inheritance() {
  const auto serialize = [](const auto&, const auto&, const void* settings, std::string* text) {
    text->assign(1, '{');
    const Status status = db::OptionTypeInfo::SerializeType({}, Settings(), settings, text);
    text->push_back('}');
    return status;
  };
  static const Fields fields = {
      {kInherited,
       db::OptionTypeInfo(0, db::OptionType::kUnknown, db::OptionVerificationType::kNormal,
                          db::OptionTypeFlags::kCompareNever)
           .SetSerializeFunc(serialize)},
  };
  return fields;
}

// Checks both specs, and rewrites them in the form that is stored.
Status MakePlain(FilterPolicyOptions* options) {
  for (std::string* text : {&options->spec, &options->bloom_spec}) {
    Recipe recipe;
    if (const Status status = recipe.Parse(*text); !status.ok()) return status;
    *text = recipe.plain_text;
  }
  return Status::OK();
}

// Makes all the changes or none.
Status Apply(db::ConfigOptions config, const Changes& changes, FilterPolicyOptions* settings,
             Changes* unused) {
  // RocksDB escapes the colon in what it hands on, whatever this says, and no spec has a backslash.
  config.input_strings_escaped = true;
  Changes named = changes;
  for (const auto& [name, value] : changes) {
    if (name == kRefused) return Status::InvalidArgument("cribble's last setting was refused");
    if (name.find(':') == std::string::npos) continue;
    // Where a policy is already in place, RocksDB splits a bare spec at its first equals sign.
    const std::string text = name + "=" + value;
    if (text.starts_with(kIdWithSpec)) {
      named.erase(name);
      named["spec"] = text.substr(kIdWithSpec.size());
    } else if (const Status status = Recipe().Parse(text); !status.ok()) {
      return status;
    }
  }
  FilterPolicyOptions wanted = *settings;
  const Status parsed = db::OptionTypeInfo::ParseType(config, named, Settings(), &wanted, unused);
  // RocksDB would pass over any other kind of error, as an option that is meant for someone else.
  if (!parsed.ok()) return Status::InvalidArgument("cribble", parsed.getState());
  const Status status = MakePlain(&wanted);
  if (status.ok()) *settings = std::move(wanted);
  return status;
}

// A table outside the levels (FIFO compaction, SstFileWriter) counts as long-lived.
int Level(const db::FilterBuildingContext& context) {
  const bool levelled = context.compaction_style == db::kCompactionStyleLevel ||
                        context.compaction_style == db::kCompactionStyleUniversal;
  if (!levelled || context.level_at_creation < 0) return INT_MAX - 1;
  return context.reason == db::TableFileCreationReason::kFlush ? -1 : context.level_at_creation;
}

// Its settings are always good. RocksDB often discards the error that a bad change returns, so the
// policy also holds on to it, and gives it when the database is next opened or saves its options.
class Policy final : public db::FilterPolicy {
 public:
  explicit Policy(FilterPolicyOptions options) : settings_(std::move(options)) {
    RegisterOptions(kId, &settings_, &Settings());
    RegisterOptions(kInherited, &settings_, &Inheritance());
    refusal_ = MakePlain(&settings_);
  }

  explicit Policy(const std::string& id) : Policy(FilterPolicyOptions()) {
    if (id == kId) return;
    spec_in_id_ = id.substr(kIdWithSpec.size());
    refusal_ = Apply({}, {{"spec", *spec_in_id_}}, &settings_, nullptr);
  }

  const char* Name() const override { return kId; }
  const char* CompatibilityName() const override { return builtin_->CompatibilityName(); }

  bool IsInstanceOf(const std::string& id) const override {
    return id == kId || id.starts_with(kIdWithSpec);
  }

  Status PrepareOptions(const db::ConfigOptions&) override { return Check(); }

  // RocksDB calls this before a column family uses the policy, and whenever its options change.
  Status ValidateOptions(const db::DBOptions&,
                         const db::ColumnFamilyOptions& family) const override {
    const auto* table = family.table_factory->GetOptions<db::BlockBasedTableOptions>();
    (table && table->checksum != db::kNoChecksum ? seen_checksums_ : seen_no_checksums_) = true;
    return Check();
  }

  // SetOptions ends by writing an OPTIONS file, reading it back and comparing the two, and nothing
  // else that it asks of a policy can make it fail. After a mismatch here it compares their texts,
  // which differ too, since only the copy is still marked as refused. It then drops the new file.
  bool AreEquivalent(const db::ConfigOptions& config, const db::Configurable* other,
                     std::string* mismatch) const override {
    const std::lock_guard lock(settings_mutex);
    if (refusal_.ok()) return db::FilterPolicy::AreEquivalent(config, other, mismatch);
    *mismatch = std::exchange(refusal_, Status::OK()).ToString();
    return false;
  }

  db::FilterBitsBuilder* GetBuilderWithContext(
      const db::FilterBuildingContext& context) const override {
    std::unique_lock lock(settings_mutex);
    const FilterPolicyOptions settings = settings_;
    lock.unlock();

    Recipe recipe;
    const bool bloom = Level(context) < settings.bloom_before_level;
    Status status = recipe.Parse(bloom ? settings.bloom_spec : settings.spec);
    cribble_builder* builder = nullptr;
    if (status.ok() && cribble_builder_new(recipe.spec.get(), &builder) != CRIBBLE_OK) {
      status = Status::MemoryLimit(cribble_last_error());
    }
    if (!status.ok()) {
      db::Warn(context.info_log, "cribble: writing no filter: %s", status.ToString().c_str());
      return nullptr;
    }
    return new Builder(std::move(recipe), BuilderHandle(builder), context);
  }

  db::FilterBitsReader* GetFilterBitsReader(const Slice& block) const override {
    FilterHandle filter;
    const bool verify = !seen_checksums_ || seen_no_checksums_;
    if (OpenBlock(block, verify, &filter) == CRIBBLE_OK) return new Reader(std::move(filter));
    // One of RocksDB's filters, or one of ours that cannot be read, whose marker says "maybe".
    return builtin_->GetFilterBitsReader(block.size() < kAlwaysMaybe.size() ? kAlwaysMaybe : block);
  }

 protected:
  Status ConfigureOptions(const db::ConfigOptions& config, const Changes& changes,
                          Changes* unused) override {
    const Status status = Change(config, changes, unused, /*text_has_equals_sign=*/true);
    return status.ok() && config.invoke_prepare_options ? CheckVersion() : status;
  }

  Status ParseOption(const db::ConfigOptions& config, const db::OptionTypeInfo&,
                     const std::string& name, const std::string& value, void*) override {
    return Change(config, {{name, value}}, nullptr, value.find('=') != std::string::npos);
  }

  std::string SerializeOptions(const db::ConfigOptions& config,
                               const std::string& prefix) const override {
    if (config.IsShallow()) return kId;
    const std::lock_guard lock(settings_mutex);
    std::string text = prefix + "id=" + kId + config.delimiter;
    db::OptionTypeInfo::SerializeType(config, Settings(), &settings_, &text).PermitUncheckedError();
    return refusal_.ok() ? text : text + kRefused + "=true" + config.delimiter;
  }

 private:
  Status Change(const db::ConfigOptions& config, Changes changes, Changes* unused,
                bool text_has_equals_sign) {
    const std::lock_guard lock(settings_mutex);
    if (const auto inherited = changes.extract(kInherited)) {
      Changes old;
      db::StringToMap(inherited.mapped(), &old).PermitUncheckedError();
      Apply(config, old, &settings_, nullptr).PermitUncheckedError();
    }
    if (spec_in_id_) changes["spec"] = *std::exchange(spec_in_id_, std::nullopt);
    const Status status = Apply(config, changes, &settings_, unused);

    // When a change in place fails, RocksDB tries the same text as a whole new policy. That fails
    // too if it has an equals sign, and the caller hears of it unless its strings are escaped.
    const bool in_place = config.mutable_options_only;
    if (!status.ok() && in_place && text_has_equals_sign && !config.input_strings_escaped) {
      return status;
    }
    refusal_ = status;
    return in_place ? Status::OK() : status;
  }

  Status Check() const {
    const std::lock_guard lock(settings_mutex);
    return refusal_.ok() ? CheckVersion() : refusal_;
  }

  FilterPolicyOptions settings_;
  // Why the last change was not made, until a comparison has reported it.
  mutable Status refusal_;
  // It outranks the spec among the options that RocksDB hands on from the policy before.
  std::optional<std::string> spec_in_id_;
  // RocksDB checks a block as it loads it. The filter's own checksum is spared only if every column
  // family that has used this policy, and there is one, lets it.
  mutable std::atomic<bool> seen_checksums_ = false, seen_no_checksums_ = false;
  // Any built-in policy reads the filters of them all.
  const std::unique_ptr<const db::FilterPolicy> builtin_{db::NewBloomFilterPolicy(10)};
};

}  // namespace

Status NewFilterPolicy(const FilterPolicyOptions& options,
                       std::shared_ptr<const db::FilterPolicy>* policy) {
  auto made = std::make_shared<Policy>(options);
  const Status status = made->PrepareOptions(db::ConfigOptions());
  if (status.ok()) *policy = std::move(made);
  return status;
}

void RegisterFilterPolicy() {
  static std::once_flag once;
  std::call_once(once, [] {
    db::ObjectLibrary::Default()->AddFactory<const db::FilterPolicy>(
        db::ObjectLibrary::PatternEntry(kId).AddSeparator(":", /*at_least_one=*/false),
        [](const std::string& id, auto* owner, std::string*) {
          owner->reset(new Policy(id));
          return owner->get();
        });
  });
}

}  // namespace cribble
