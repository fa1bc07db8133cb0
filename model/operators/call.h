// A node and its inputs, as an operator's bind function sees them.

#ifndef STRIDER_MODEL_OPERATORS_CALL_H_
#define STRIDER_MODEL_OPERATORS_CALL_H_

#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/program.h"

namespace strider::model {

// An attribute that the operator never asks for might change the answer, so it
// makes the node unsupported. One of the wrong type reads as absent, and
// CheckAttributes() reports it. An input that is not taken into the step is
// left for a run to read.
class Call {
 public:
  // Without `values`, it serves only to read attributes.
  explicit Call(const Node& node, std::vector<ValueInfo>* values = nullptr);

  const Node& node() const { return node_; }
  std::vector<ValueInfo>& values() const { return *values_; }  // See Expansion.
  const std::string& op() const { return node_.op; }
  int opset() const { return node_.opset; }
  int inputs() const { return static_cast<int>(node_.inputs.size()); }
  int outputs() const { return static_cast<int>(node_.outputs.size()); }

  bool Has(int input) const {
    return input < inputs() && node_.inputs[input] != kNoValue;
  }
  bool HasOutput(int output) const {
    return output < outputs() && node_.outputs[output] != kNoValue;
  }
  // Whether the input is constant or left out.
  bool IsFixed(int input) const { return !Has(input) || constant(input); }

  // These four require Has(input).
  const TensorType& type(int input) const { return *inputs_[input].type; }
  DType dtype(int input) const { return type(input).dtype; }
  const Shape& shape(int input) const { return type(input).shape; }
  const ConstantPtr& constant(int input) const {
    return inputs_[input].constant;
  }

  // The input's constant, or null. No run will read the input.
  ConstantPtr Take(int input);
  std::vector<ValueId> InputsLeft() const;

  // T is one of Attribute's types.
  template <typename T>
  std::optional<T> Get(std::string_view name) {
    const Attribute* attribute = Find(name);
    if (attribute == nullptr) return std::nullopt;
    if (const T* value = std::get_if<T>(attribute)) return *value;
    mistyped_ = name;
    return std::nullopt;
  }
  int64_t Int(std::string_view name, int64_t otherwise) {
    return Get<int64_t>(name).value_or(otherwise);
  }
  float Float(std::string_view name, float otherwise) {
    return Get<float>(name).value_or(otherwise);
  }
  std::string String(std::string_view name, const char* otherwise) {
    return Get<std::string>(name).value_or(otherwise);
  }
  bool Flag(std::string_view name, bool otherwise = false) {
    return Int(name, otherwise ? 1 : 0) != 0;
  }
  absl::StatusOr<int64_t> Positive(const char* name,
                                   std::optional<int64_t> otherwise = {});
  // The enumerator whose number is the string's place in `choices`.
  template <typename Enum>
  absl::StatusOr<Enum> Choice(const char* name, const char* otherwise,
                              absl::Span<const std::string_view> choices) {
    STRIDER_ASSIGN_OR_RETURN(const int place,
                             PlaceOf(name, String(name, otherwise), choices));
    return static_cast<Enum>(place);
  }
  void Ignore(std::string_view name) { Find(name); }
  // Those not asked for yet, to hand on to another operator.
  Attributes OtherAttributes();

  // The values of a short input, which is taken. Unavailable if only a run can
  // tell them.
  absl::StatusOr<std::vector<long double>> Numbers(std::string_view name,
                                                   int input);
  absl::StatusOr<long double> Number(std::string_view name, int input);

  // Likewise, a list that old opsets hold in an attribute and new ones in an
  // input. `otherwise` stands in for both; without it, one of them is required.
  absl::StatusOr<Integers> List(std::string_view name, int input,
                                std::optional<Integers> otherwise = {});

  absl::Status CheckAttributes() const;

 private:
  const Attribute* Find(std::string_view name);
  static absl::StatusOr<int> PlaceOf(
      const char* name, const std::string& value,
      absl::Span<const std::string_view> choices);

  const Node& node_;
  std::vector<ValueInfo>* values_;
  std::vector<ValueInfo> inputs_;  // Copies, since `values_` may grow.
  absl::InlinedVector<int, 8> taken_;
  absl::InlinedVector<std::string_view, 8> asked_;
  std::string mistyped_;
};

// `axis` counted from the front.
absl::StatusOr<int> AxisIn(int rank, int64_t axis);

// From `first` up to `end`.
Integers Axes(int first, int end);

// The product of the sizes of those axes.
inline int64_t SizeOfAxes(const Shape& shape, int first, int end) {
  return Shape(shape.dims().subspan(first, end - first)).num_elements();
}

// Invalid unless `part` broadcasts to `whole`.
absl::Status CheckBroadcasts(const char* name, const Shape& part,
                             const Shape& whole);

// Invalid unless the inputs from `first` on that are given have one type.
absl::Status CheckOneType(const Call& call, int first = 0, int end = INT_MAX);

// The number by which attributes and files name the type.
constexpr int OnnxCode(DType dtype) {
  constexpr int kCodes[] = {1, 2, 3, 6, 7, 9};  // In the enumerators' order.
  return kCodes[static_cast<int>(dtype)];
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_CALL_H_
