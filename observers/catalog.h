// What each kind of observer and each scheme is, and its name in files, flags
// and messages.

#ifndef STRIDER_OBSERVERS_CATALOG_H_
#define STRIDER_OBSERVERS_CATALOG_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/observers/options.h"

namespace strider {

struct KindEntry {
  ObserverKind value;
  const char* name;
  bool per_channel = false;
  bool moving_average = false;
  bool histogram = false;
};

inline constexpr KindEntry kObserverKinds[] = {
    {.value = ObserverKind::kMinMax, .name = "minmax"},
    {.value = ObserverKind::kMovingAverage,
     .name = "moving_average",
     .moving_average = true},
    {.value = ObserverKind::kPerChannel,
     .name = "per_channel",
     .per_channel = true},
    {.value = ObserverKind::kMovingAveragePerChannel,
     .name = "moving_average_per_channel",
     .per_channel = true,
     .moving_average = true},
    {.value = ObserverKind::kHistogram, .name = "histogram", .histogram = true},
    {.value = ObserverKind::kPercentile,
     .name = "percentile",
     .histogram = true},
};

struct SchemeEntry {
  QScheme value;
  const char* name;
  bool per_channel;
  bool symmetric;
};

inline constexpr SchemeEntry kQSchemes[] = {
    {QScheme::kPerTensorAffine, "per_tensor_affine", false, false},
    {QScheme::kPerTensorSymmetric, "per_tensor_symmetric", false, true},
    {QScheme::kPerChannelAffine, "per_channel_affine", true, false},
    {QScheme::kPerChannelSymmetric, "per_channel_symmetric", true, true},
};

struct DTypeEntry {
  DType value;
  const char* name;
};

inline constexpr DTypeEntry kQuantizedDTypes[] = {
    {DType::kUInt8, "quint8"},
    {DType::kInt8, "qint8"},
};

// Null if `value` is not in the table, which no observer's state allows.
template <typename Entry, size_t kSize>
const Entry* Find(const Entry (&table)[kSize], decltype(Entry::value) value) {
  for (const Entry& entry : table) {
    if (entry.value == value) return &entry;
  }
  return nullptr;
}

// "a|b|c".
template <typename Entry, size_t kSize>
std::string Names(const Entry (&table)[kSize]) {
  std::string names;
  for (const Entry& entry : table) {
    absl::StrAppend(&names, names.empty() ? "" : "|", entry.name);
  }
  return names;
}

// `role` says in the error where the name came from.
template <typename Entry, size_t kSize>
absl::StatusOr<decltype(Entry::value)> Named(const Entry (&table)[kSize],
                                             const char* role,
                                             const std::string& name) {
  for (const Entry& entry : table) {
    if (entry.name == name) return entry.value;
  }
  return Invalid(role, " is '", absl::Utf8SafeCHexEscape(name.substr(0, 60)),
                 "' but must be one of ", Names(table));
}

}  // namespace strider

#endif  // STRIDER_OBSERVERS_CATALOG_H_
