// The fields of a model's report. One row of the table in fields.cc gives a
// field to every format.

#ifndef STRIDER_REPORT_PROFILE_FIELDS_H_
#define STRIDER_REPORT_PROFILE_FIELDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/profile.h"

namespace strider::report {

using Shapes = std::vector<std::optional<Shape>>;

// monostate stands for "unknown".
using FieldValue =
    std::variant<std::monostate, std::string, int64_t, double, Shape, Shapes>;

enum class Unit { kText, kCount, kBytes, kMilliseconds, kPercent };

struct Field {
  // Unknown if the row lacks it: a cost of an unknown layer, a time of no run.
  FieldValue Of(const model::Row& row) const;

  const char* name;
  Unit unit;
  // Exactly one of the two is set.
  FieldValue (*counted)(const model::Row&) = nullptr;
  FieldValue (*measured)(const model::Measurement&) = nullptr;
  // It leaves out the layers whose operators are unknown.
  bool omits_unknown = false;
};

using Fields = std::vector<const Field*>;

// Every field, or those that need no run.
Fields AllFields(bool timed);

// In any case, but for `flops` and `FLOPS`, which differ.
absl::StatusOr<Fields> FieldsNamed(absl::Span<const std::string> names,
                                   bool timed);

// "1x3x8x8, 1x10", with "?" for a shape that is unknown.
std::string ShapesText(const Shapes& shapes);

}  // namespace strider::report

#endif  // STRIDER_REPORT_PROFILE_FIELDS_H_
