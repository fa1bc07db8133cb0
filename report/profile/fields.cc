#include "strider/report/profile/fields.h"

#include <algorithm>
#include <functional>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "strider/core/errors.h"

namespace strider::report {
namespace {

using model::Measurement;
using model::Row;

template <auto kMember>
FieldValue Member(const auto& from) {
  if constexpr (std::is_integral_v<
                    std::remove_cvref_t<decltype(from.*kMember)>>) {
    return static_cast<int64_t>(from.*kMember);
  } else {
    return from.*kMember;
  }
}

template <auto kMember>
FieldValue FirstShape(const Row& row) {
  const Shapes& shapes = row.*kMember;
  if (shapes.empty() || !shapes[0]) return {};
  return *shapes[0];
}

FieldValue Params(const Row& row) {
  return row.unknown_params ? FieldValue() : row.params;
}

template <auto kValue>
FieldValue IfKnown(const Row& row) {
  if (!row.is_module && row.unknown_layers > 0) return {};
  return std::invoke(kValue, row);
}

template <auto kValue>
constexpr Field Cost(const char* name, Unit unit) {
  return {name, unit, IfKnown<kValue>, nullptr, true};
}

template <auto kMember>
constexpr Field Timed(const char* name, Unit unit) {
  return {name, unit, nullptr, Member<kMember, Measurement>};
}

// Users' scripts rely on these names and this order: add fields at the end.
constexpr Field kFields[] = {
    {"name", Unit::kText, Member<&Row::name>},
    {"type", Unit::kText, Member<&Row::type>},
    {"in_shape", Unit::kText, FirstShape<&Row::in_shapes>},
    {"out_shape", Unit::kText, FirstShape<&Row::out_shapes>},
    {"params", Unit::kCount, Params, nullptr, true},
    Cost<&Row::macs>("macs", Unit::kCount),
    Cost<&Row::flops>("flops", Unit::kCount),
    Timed<&Measurement::lat>("lat", Unit::kMilliseconds),
    Timed<&Measurement::net_lat>("net_lat", Unit::kMilliseconds),
    Timed<&Measurement::lat_percent>("lat[%]", Unit::kPercent),
    Timed<&Measurement::flops_per_second>("FLOPS", Unit::kCount),
    Cost<&Row::mem_r>("mem_r", Unit::kBytes),
    Cost<&Row::mem_w>("mem_w", Unit::kBytes),
    Cost<&Row::mem_rw>("mem_rw", Unit::kBytes),
    Timed<&Measurement::dev_mem_alloc>("dev_mem_alloc", Unit::kBytes),
    Timed<&Measurement::dev_mem_delta>("dev_mem_delta", Unit::kBytes),
    Timed<&Measurement::lat_min>("lat_min", Unit::kMilliseconds),
    Timed<&Measurement::lat_q1>("lat_q1", Unit::kMilliseconds),
    Timed<&Measurement::lat_q3>("lat_q3", Unit::kMilliseconds),
    Timed<&Measurement::fused_into>("fused_into", Unit::kText),
    Timed<&Measurement::backend>("backend", Unit::kText),
    Timed<&Measurement::kernel>("kernel", Unit::kText),
    {"depth", Unit::kCount, Member<&Row::depth>},
    {"unknown_layers", Unit::kCount, Member<&Row::unknown_layers>},
    {"in_shapes", Unit::kText, Member<&Row::in_shapes>},
    {"out_shapes", Unit::kText, Member<&Row::out_shapes>},
};

const Field* Find(const std::string& name) {
  const Field* in_another_case = nullptr;
  for (const Field& field : kFields) {
    if (name == field.name) return &field;
    if (in_another_case == nullptr &&
        absl::EqualsIgnoreCase(name, field.name)) {
      in_another_case = &field;
    }
  }
  return in_another_case;
}

}  // namespace

FieldValue Field::Of(const Row& row) const {
  if (measured != nullptr) {
    return row.measured ? measured(*row.measured) : FieldValue();
  }
  return counted(row);
}

Fields AllFields(bool timed) {
  Fields fields;
  for (const Field& field : kFields) {
    if (timed || field.measured == nullptr) fields.push_back(&field);
  }
  return fields;
}

absl::StatusOr<Fields> FieldsNamed(absl::Span<const std::string> names,
                                   bool timed) {
  Fields fields;
  for (const std::string& name : names) {
    const Field* field = Find(name);
    if (field == nullptr) {
      return Invalid(
          "there is no field '", name, "'; the fields are ",
          absl::StrJoin(kFields, ", ", [](std::string* out, const Field& f) {
            *out += f.name;
          }));
    }
    if (field->measured != nullptr && !timed) {
      return Invalid("field ", name, " comes from running the model: add -t");
    }
    if (std::count(fields.begin(), fields.end(), field) == 0) {
      fields.push_back(field);
    }
  }
  return fields;
}

std::string ShapesText(const Shapes& shapes) {
  return absl::StrJoin(shapes, ", ", [](std::string* out, const auto& shape) {
    *out += shape ? shape->ToString() : "?";
  });
}

}  // namespace strider::report
