#include "strider/observers/state_json.h"

#include <cmath>
#include <limits>
#include <set>
#include <type_traits>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "strider/core/errors.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/io/json_input.h"
#include "strider/core/status_macros.h"
#include "strider/observers/catalog.h"

namespace strider {
namespace {

using Json = nlohmann::json;

constexpr char kFormat[] = "strider.observer";
constexpr int kVersion = 1;

// Calls visit(key, member) for each field that is stored as it is, so that
// saving and loading cannot disagree.
template <typename State, typename Visit>
void VisitFields(State& state, Visit visit) {
  const KindEntry& kind = *Find(kObserverKinds, state.kind);
  visit("reduce_range", state.options.reduce_range);
  visit("quant_min", state.options.quant_min);
  visit("quant_max", state.options.quant_max);
  visit("eps", state.options.eps);
  if (kind.moving_average) {
    visit("averaging_constant", state.options.averaging_constant);
  }
  if (kind.per_channel) visit("ch_axis", state.options.ch_axis);
  if (kind.histogram) visit("bins", state.options.bins);
  if (state.kind == ObserverKind::kPercentile) {
    visit("percentile", state.options.percentile);
  }
  visit("finite_count", state.counts.finite);
  visit("nan_count", state.counts.nan);
  visit("inf_count", state.counts.inf);
  visit("ranges", state.ranges);
  if (kind.histogram) visit("histogram", state.histogram);
}

template <typename T>
Json Encode(const T& value) {
  return value;
}

Json Encode(const std::optional<int32_t>& value) {
  return value ? Json(*value) : Json();
}

Json Encode(const std::vector<ValueRange>& ranges) {
  Json list = Json::array();
  for (const ValueRange& range : ranges) {
    list.push_back(range.empty() ? Json()
                                 : Json::array({range.min, range.max}));
  }
  return list;
}

// Each Decode() returns null, or what `json` should have been.

const char* Decode(const Json& json, bool& value) {
  if (!json.is_boolean()) return "true or false";
  value = json.get<bool>();
  return nullptr;
}

const char* Decode(const Json& json, std::string& value) {
  if (!json.is_string()) return "a string";
  value = json.get<std::string>();
  return nullptr;
}

template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
const char* Decode(const Json& json, T& value) {
  if (!json.is_number()) return "a number";
  if constexpr (std::is_integral_v<T>) {
    // Tools that hold every number as a double may write 2048.0.
    const auto number = json.get<double>();
    const double limit = -static_cast<double>(std::numeric_limits<T>::min());
    if (number != std::floor(number) || number < -limit || number >= limit) {
      return sizeof(T) == 4 ? "a 32-bit integer" : "a 64-bit integer";
    }
  }
  value = json.get<T>();
  return nullptr;
}

const char* Decode(const Json& json, std::optional<int32_t>& value) {
  return json.is_null() ? nullptr : Decode(json, value.emplace());
}

const char* Decode(const Json& json, ValueRange& range) {
  const bool valid = json.is_null() || (json.is_array() && json.size() == 2 &&
                                        Decode(json[0], range.min) == nullptr &&
                                        Decode(json[1], range.max) == nullptr);
  return valid ? nullptr : "[min, max] or null";
}

template <typename T>
const char* Decode(const Json& json, std::vector<T>& values) {
  if (!json.is_array()) return "a list";
  for (const Json& element : json) {
    if (const char* rule = Decode(element, values.emplace_back())) return rule;
  }
  return nullptr;
}

std::string Shown(const std::string& text) {
  return absl::Utf8SafeCHexEscape(text.substr(0, 60));
}

// Reads the fields of an object and keeps the first error.
class FieldReader {
 public:
  explicit FieldReader(const Json& object) : object_(object) {}

  template <typename T>
  void Read(const char* key, T& value) {
    keys_.insert(key);
    const auto field = object_.find(key);
    if (field == object_.end()) return Fail(key, "is missing");
    if (const char* rule = Decode(*field, value)) {
      Fail(key, field->is_structured()
                    ? absl::StrCat("holds something that must be ", rule)
                    : absl::StrCat("is ", field->dump().substr(0, 60),
                                   " but must be ", rule));
    }
  }

  template <typename Table, typename T>
  void ReadName(const char* key, const Table& table, T& value) {
    std::string name;
    Read(key, name);
    const auto named = Named(table, key, name);
    status_.Update(named.status());
    if (named.ok()) value = *named;
  }

  // A field that nothing reads would be an edit that silently did nothing.
  void RefuseTheRest() {
    for (const auto& field : object_.items()) {
      if (!keys_.contains(field.key())) {
        Fail(Shown(field.key()), "is not a field of this observer");
      }
    }
  }

  const absl::Status& status() const { return status_; }

 private:
  void Fail(const std::string& key, const std::string& problem) {
    status_.Update(Invalid(key, " ", problem));
  }

  const Json& object_;
  std::set<std::string> keys_;
  absl::Status status_;
};

absl::StatusOr<Observer> Decode(const Json& json) {
  const auto format_field = json.find("format");
  if (format_field == json.end() || *format_field != kFormat) {
    return Invalid("it is not a saved observer, whose format field is \"",
                   kFormat, "\"");
  }
  FieldReader reader(json);
  std::string format;
  int version = 0;
  reader.Read("format", format);
  reader.Read("version", version);
  STRIDER_RETURN_IF_ERROR(reader.status());
  if (version != kVersion) {
    return Invalid("version is ", version, " but this Strider reads only ",
                   kVersion);
  }
  ObserverState state;
  reader.ReadName("observer", kObserverKinds, state.kind);
  reader.ReadName("dtype", kQuantizedDTypes, state.options.dtype);
  reader.ReadName("qscheme", kQSchemes, state.options.qscheme);
  VisitFields(state,
              [&](const char* key, auto& value) { reader.Read(key, value); });
  reader.RefuseTheRest();
  STRIDER_RETURN_IF_ERROR(reader.status());
  return Observer::FromState(std::move(state));
}

absl::StatusOr<Observer> ObserverIn(const absl::StatusOr<Json>& json) {
  return json.ok() ? Decode(*json) : json.status();
}

}  // namespace

std::string ObserverToJson(const Observer& observer) {
  const ObserverState& state = observer.state();
  // One field a line: the library would give every bin its own.
  std::string text;
  const auto write = [&](const char* key, const auto& value) {
    absl::StrAppend(&text, text.empty() ? "{" : ",", "\n  \"", key,
                    "\": ", Encode(value).dump());
  };
  write("format", kFormat);
  write("version", kVersion);
  write("observer", Find(kObserverKinds, state.kind)->name);
  write("dtype", Find(kQuantizedDTypes, state.options.dtype)->name);
  write("qscheme", Find(kQSchemes, *state.options.qscheme)->name);
  VisitFields(state, write);
  return text + "\n}\n";
}

absl::StatusOr<Observer> ObserverFromJson(std::string_view text) {
  return ObserverIn(internal::ParseJson(text));
}

absl::Status SaveObserver(const std::string& path, const Observer& observer) {
  return WriteTextAtomically(path, ObserverToJson(observer));
}

absl::StatusOr<Observer> LoadObserver(const std::string& path) {
  absl::StatusOr<Observer> observer = ObserverIn(internal::ReadJson(path));
  if (observer.ok()) return observer;
  return At("cannot load " + path, observer.status());
}

}  // namespace strider
