#include "strider/model/operators/call.h"

#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// The longest honest list has a size for each output of a Split.
constexpr int64_t kLongestList = 1 << 16;

template <typename T>
Integers Widen(absl::Span<const T> values) {
  return Integers(values.begin(), values.end());
}

}  // namespace

const Attribute* Call::Find(std::string_view name) {
  const auto entry = node_.attributes.find(name);
  if (entry == node_.attributes.end()) return nullptr;
  asked_.emplace_back(entry->first);
  return &entry->second;
}

ConstantPtr Call::Take(int input) {
  taken_.push_back(input);
  return Has(input) ? constant(input) : nullptr;
}

std::vector<ValueId> Call::InputsLeft() const {
  std::vector<ValueId> left;
  for (int i = 0; i < inputs(); ++i) {
    if (Has(i) && std::ranges::count(taken_, i) == 0)
      left.push_back(node_.inputs[i]);
  }
  return left;
}

absl::StatusOr<Integers> Call::List(std::string_view name, int input,
                                    std::optional<Integers> otherwise) {
  const std::string quoted = Quoted(std::string(name));
  if (!Has(input)) {
    if (std::optional<Integers> list = Get<Integers>(name)) return *list;
    if (otherwise) return *std::move(otherwise);
    return Invalid(quoted, " is required");
  }
  const DType dtype = type(input).dtype;
  if ((dtype != DType::kInt64 && dtype != DType::kInt32) ||
      shape(input).rank() > 1 || shape(input).num_elements() > kLongestList) {
    return Invalid(quoted, " is ", dtype, " ", shape(input),
                   ", not a short list of integers");
  }
  if (!constant(input)) {
    return Unsupported(quoted, " is not known before the run");
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor list, Take(input)->Load());
  return dtype == DType::kInt64 ? Widen(list.elements<int64_t>())
                                : Widen(list.elements<int32_t>());
}

absl::Status Call::CheckAttributes() const {
  if (!mistyped_.empty()) {
    return Invalid("attribute ", Quoted(mistyped_), " has the wrong type");
  }
  for (const auto& [name, value] : node_.attributes) {
    if (std::find(asked_.begin(), asked_.end(), name) == asked_.end()) {
      return Unsupported("attribute ", Quoted(name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int> AxisIn(int rank, int64_t axis) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace strider::model
