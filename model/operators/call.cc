#include "strider/model/operators/call.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

// The longest honest list has a size for each output of a Split.
constexpr int64_t kLongestList = 1 << 16;

}  // namespace

Call::Call(const Node& node, std::vector<ValueInfo>* values)
    : node_(node), values_(values) {
  if (values == nullptr) return;
  for (const ValueId id : node.inputs) {
    inputs_.push_back(id == kNoValue ? ValueInfo{} : (*values)[id]);
  }
}

const Attribute* Call::Find(std::string_view name) {
  const auto entry = node_.attributes.find(name);
  if (entry == node_.attributes.end()) return nullptr;
  asked_.emplace_back(entry->first);
  return &entry->second;
}

absl::StatusOr<int64_t> Call::Positive(const char* name,
                                       std::optional<int64_t> otherwise) {
  std::optional<int64_t> value = Get<int64_t>(name);
  if (!value) value = otherwise;
  if (!value) return Invalid(Quoted(name), " is required");
  STRIDER_RETURN_IF_ERROR(CheckRange(name, *value, 1, INT_MAX));
  return *value;
}

absl::StatusOr<int> Call::PlaceOf(const char* name, const std::string& value,
                                  absl::Span<const std::string_view> choices) {
  const auto* found = std::ranges::find(choices, value);
  if (found != choices.end()) return found - choices.begin();
  const std::vector<std::string> others(choices.begin(), choices.end() - 1);
  return Invalid(name, " is ", Quoted(value), ", not ",
                 absl::StrJoin(others, ", "), " or ",
                 std::string(choices.back()));
}

Attributes Call::OtherAttributes() {
  Attributes others;
  for (const auto& [name, value] : node_.attributes) {
    if (std::ranges::count(asked_, name) == 0) others[name] = value;
  }
  for (const auto& [name, value] : others) Ignore(name);
  return others;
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

absl::StatusOr<std::vector<long double>> Call::Numbers(std::string_view name,
                                                       int input) {
  const std::string quoted = Quoted(std::string(name));
  if (shape(input).rank() > 1 || shape(input).num_elements() > kLongestList) {
    return Invalid(quoted, " is ", shape(input), ", not a short list");
  }
  const ConstantPtr source =
      Take(input) ? constant(input) : inputs_[input].known;
  if (!source) {
    return absl::UnavailableError(quoted + " is not known before the run");
  }
  STRIDER_ASSIGN_OR_RETURN(const Tensor list, source->Load());
  std::vector<long double> numbers(shape(input).num_elements());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = NumberAt(list, i);
  return numbers;
}

absl::StatusOr<long double> Call::Number(std::string_view name, int input) {
  if (shape(input).num_elements() != 1) {
    return Invalid(Quoted(std::string(name)), " is ", shape(input),
                   ", not a scalar");
  }
  STRIDER_ASSIGN_OR_RETURN(const std::vector<long double> numbers,
                           Numbers(name, input));
  return numbers[0];
}

absl::StatusOr<Integers> Call::List(std::string_view name, int input,
                                    std::optional<Integers> otherwise) {
  const std::string quoted = Quoted(std::string(name));
  if (!Has(input)) {
    if (std::optional<Integers> list = Get<Integers>(name)) return *list;
    if (otherwise) return *std::move(otherwise);
    return Invalid(quoted, " is required");
  }
  if (dtype(input) != DType::kInt64 && dtype(input) != DType::kInt32) {
    return Invalid(quoted, " is ", dtype(input), " ", shape(input),
                   ", not a short list of integers");
  }
  STRIDER_ASSIGN_OR_RETURN(const std::vector<long double> numbers,
                           Numbers(name, input));
  return Integers(numbers.begin(), numbers.end());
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

Integers Axes(int first, int end) {
  Integers axes(end - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

absl::Status CheckBroadcasts(const char* name, const Shape& part,
                             const Shape& whole) {
  const absl::StatusOr<Shape> both = nn::BroadcastShape(whole, part);
  if (both.ok() && *both == whole) return absl::OkStatus();
  return Invalid(name, " ", part, " does not broadcast to ", whole);
}

absl::Status CheckOneType(const Call& call, int first, int end) {
  for (int i = first + 1; i < std::min(end, call.inputs()); ++i) {
    if (call.Has(i) && call.dtype(i) != call.dtype(first)) {
      return Invalid("inputs differ in type: ", call.dtype(first), " and ",
                     call.dtype(i));
    }
  }
  return absl::OkStatus();
}

}  // namespace strider::model
