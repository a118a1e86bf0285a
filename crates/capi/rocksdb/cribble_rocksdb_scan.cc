// A filter policy is never told of a range. So a table's scan filter is stored as one of its
// properties, which RocksDB shows to ReadOptions::table_filter before it reads the table.

#include "cribble_rocksdb_scan.h"

#include <cribble.h>
#include <rocksdb/comparator.h>
#include <rocksdb/table_properties.h>
#include <rocksdb/utilities/object_registry.h>
#include <rocksdb/utilities/options_type.h>

#include <cstddef>
#include <mutex>
#include <optional>

#include "detail/handle.h"
#include "detail/version.h"

namespace cribble {
namespace {

namespace db = ROCKSDB_NAMESPACE;
using db::Slice;
using db::Status;
using SpecHandle = detail::Handle<cribble_scan_spec, cribble_scan_spec_free>;
using BuilderHandle = detail::Handle<cribble_scan_builder, cribble_scan_builder_free>;
using FilterHandle = detail::Handle<cribble_scan_filter, cribble_scan_filter_free>;

// Both names are part of the stored format. The first is the filter's property and its collector.
constexpr const char* kName = "cribble.scan";
// The property that holds a table's last key, if it has any.
constexpr const char* kLastKey = "cribble.last";

// One of the two orders that a scan filter knows, or null. A comparator with timestamps has another
// name, and its keys end in bytes that no bound has.
const db::Comparator* KnownOrder(const std::string& name) {
  for (const db::Comparator* order : {db::BytewiseComparator(), db::ReverseBytewiseComparator()}) {
    if (name == order->Name()) return order;
  }
  return nullptr;
}

Status Parse(const std::string& text, SpecHandle* spec) {
  cribble_scan_spec* parsed = nullptr;
  const cribble_status status = cribble_scan_spec_parse(text.c_str(), &parsed);
  spec->reset(parsed);
  if (status == CRIBBLE_OK) return Status::OK();
  return Status::InvalidArgument("cribble scan spec \"" + text + '"', cribble_last_error());
}

class Collector final : public db::TablePropertiesCollector {
 public:
  explicit Collector(BuilderHandle builder) : builder_(std::move(builder)) {}

  const char* Name() const override { return kName; }

  // Deletions count: a scan that skipped one would find the value that it deletes. Range deletions
  // need not, since RocksDB applies them even from a table that it skips.
  Status AddUserKey(const Slice& key, const Slice&, db::EntryType type, db::SequenceNumber,
                    uint64_t) override {
    if (type == db::kEntryRangeDeletion) return Status::OK();
    // A failure to add comes back from cribble_scan_builder_finish.
    cribble_scan_builder_add(builder_.get(), key.data(), key.size());
    last_key_ = key.ToStringView();
    return Status::OK();
  }

  // After an error RocksDB logs it, and writes the table without the property.
  Status Finish(db::UserCollectedProperties* properties) override {
    const BuilderHandle builder = std::move(builder_);
    if (!builder) return Status::OK();
    size_t len = 0;
    cribble_scan_builder_finish(builder.get(), nullptr, 0, &len);
    std::string filter(len, '\0');
    if (cribble_scan_builder_finish(builder.get(), filter.data(), len, &len) != CRIBBLE_OK) {
      return Status::MemoryLimit(cribble_last_error());
    }
    (*properties)[kName] = std::move(filter);
    if (last_key_) (*properties)[kLastKey] = *last_key_;
    return Status::OK();
  }

  db::UserCollectedProperties GetReadableProperties() const override { return {}; }

 private:
  BuilderHandle builder_;
  std::optional<std::string> last_key_;
};

class Factory final : public db::TablePropertiesCollectorFactory {
 public:
  explicit Factory(ScanFilterOptions options) : settings_(std::move(options)) {
    static const std::unordered_map<std::string, db::OptionTypeInfo> fields = {
        {"spec", {offsetof(ScanFilterOptions, spec), db::OptionType::kString}},
        // Stored OPTIONS files may have it.
        {"huge_pages", {0, db::OptionType::kBoolean, db::OptionVerificationType::kDeprecated}},
    };
    RegisterOptions(kName, &settings_, &fields);
  }

  const char* Name() const override { return kName; }

  // Checks the spec, and rewrites it with nothing that an OPTIONS file would take for its own
  // syntax, as it would `until=;`.
  Status MakePlain() {
    SpecHandle spec;
    if (const Status status = Parse(settings_.spec, &spec); !status.ok()) return status;
    const char* text = nullptr;
    cribble_scan_spec_text(spec.get(), &text);
    settings_.spec = text;
    return detail::CheckVersion();
  }

  db::TablePropertiesCollector* CreateTablePropertiesCollector(Context) override {
    SpecHandle spec;
    cribble_scan_builder* builder = nullptr;
    // Get never asks this filter, so whole keys would only take bits from the ranges.
    const bool has_points = settings_.spec.find("points=no") == std::string::npos;
    // The spec was checked, so only a lack of memory stops this.
    if (!Parse(settings_.spec + (has_points ? ",points=no" : ""), &spec).ok()) return nullptr;
    if (cribble_scan_builder_new(spec.get(), &builder) != CRIBBLE_OK) return nullptr;
    return new Collector(BuilderHandle(builder));
  }

 protected:
  // RocksDB neither prepares nor validates a collector, so this is the only place to refuse a spec.
  Status ConfigureOptions(const db::ConfigOptions& config,
                          const std::unordered_map<std::string, std::string>& options,
                          std::unordered_map<std::string, std::string>* unused) override {
    // RocksDB escapes the colon in what it writes, whatever this says, and no spec has a backslash.
    db::ConfigOptions escaped = config;
    escaped.input_strings_escaped = true;
    const Status status = Configurable::ConfigureOptions(escaped, options, unused);
    return status.ok() ? MakePlain() : status;
  }

 private:
  ScanFilterOptions settings_;
};

// The bounds of one scan. It stays at one address, since read options point into it.
struct Bounds {
  const std::string lower_bytes, upper_bytes;
  const Slice lower{lower_bytes}, upper{upper_bytes};

  Bounds(const Slice& from, const Slice& to)
      : lower_bytes(from.ToString()), upper_bytes(to.ToString()) {}
  Bounds(const Bounds&) = delete;
};

// Says which tables a scan reads. Each iterator calls a copy of its own.
class TableFilter {
 public:
  explicit TableFilter(std::shared_ptr<const Bounds> bounds) : bounds_(std::move(bounds)) {}

  bool operator()(const db::TableProperties& table) {
    static const bool known_version = detail::CheckVersion().ok();
    const db::Comparator* order = KnownOrder(table.comparator_name);
    const auto& properties = table.user_collected_properties;
    const auto filter = properties.find(kName);
    if (!known_version || !order || filter == properties.end()) return true;
    if (Overlaps(filter->second, *order)) return true;
    const auto last_key = properties.find(kLastKey);
    return last_key != properties.end() && EndsBackwardScan(last_key->second, *order);
  }

 private:
  // This runs for every scan, too often to read every byte. RocksDB checked the block of properties
  // against its own checksum when it opened the table. A filter that does not open leaves the
  // handle null, and a probe of that fails, which counts as "maybe".
  bool Overlaps(const std::string& bytes, const db::Comparator& order) const {
    cribble_scan_filter* opened = nullptr;
    cribble_scan_filter_open_unverified(bytes.data(), bytes.size(), &opened);
    const FilterHandle filter(opened);
    const Slice &lower = bounds_->lower, &upper = bounds_->upper;
    if (&order == db::ReverseBytewiseComparator()) {
      return cribble_scan_filter_overlaps(opened, upper.data(), upper.size(), lower.data(),
                                          lower.size());
    }
    return cribble_scan_filter_overlaps_half_open(opened, lower.data(), lower.size(), upper.data(),
                                                  upper.size());
  }

  // Going forwards, RocksDB leaves a level at the upper bound. Going backwards, it stops only on
  // meeting a key before the lower bound, so if every table were skipped it would visit them all.
  // Of the tables that end before the range, the nearest so far is therefore kept. Its last key
  // ends the scan, at the cost of one block, and a forward scan reads none of its data.
  bool EndsBackwardScan(const std::string& last_key, const db::Comparator& order) {
    if (order.Compare(last_key, bounds_->lower) >= 0) return false;
    if (nearest_ && order.Compare(last_key, *nearest_) < 0) return false;
    nearest_ = last_key;
    return true;
  }

  std::shared_ptr<const Bounds> bounds_;
  std::optional<std::string> nearest_;
};

}  // namespace

Status AddScanFilters(const ScanFilterOptions& options, db::ColumnFamilyOptions* family) {
  if (const char* name = family->comparator->Name(); !KnownOrder(name)) {
    return Status::NotSupported("cribble's scan filters need keys in bytewise order, not", name);
  }
  auto factory = std::make_shared<Factory>(options);
  if (const Status status = factory->MakePlain(); !status.ok()) return status;
  auto& factories = family->table_properties_collector_factories;
  std::erase_if(factories, [](const auto& other) { return other && other->IsInstanceOf(kName); });
  factories.push_back(std::move(factory));
  return Status::OK();
}

db::ReadOptions ScanOptions(const Slice& lower, const Slice& upper, db::ReadOptions base) {
  const auto bounds = std::make_shared<const Bounds>(lower, upper);
  base.iterate_lower_bound = &bounds->lower;
  base.iterate_upper_bound = &bounds->upper;
  base.table_filter = TableFilter(bounds);
  return base;
}

void RegisterScanFilters() {
  static std::once_flag once;
  std::call_once(once, [] {
    db::ObjectLibrary::Default()->AddFactory<db::TablePropertiesCollectorFactory>(
        kName, [](const std::string&, auto* owner, std::string*) {
          owner->reset(new Factory({}));
          return owner->get();
        });
  });
}

}  // namespace cribble
