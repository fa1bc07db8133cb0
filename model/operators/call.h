// A node and its inputs, as an operator's bind function sees them.

#ifndef STRIDER_MODEL_OPERATORS_CALL_H_
#define STRIDER_MODEL_OPERATORS_CALL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/program/program.h"

namespace strider::model {

// An attribute that the operator never asks for might change the answer, so it
// makes the node unsupported. One of the wrong type reads as absent, and
// CheckAttributes() reports it. An input that is not taken into the step is
// left for a run to read.
class Call {
 public:
  Call(const Node& node, absl::Span<const ValueInfo> values)
      : node_(node), values_(values) {}

  const std::string& op() const { return node_.op; }
  int opset() const { return node_.opset; }
  int inputs() const { return static_cast<int>(node_.inputs.size()); }
  int outputs() const { return static_cast<int>(node_.outputs.size()); }

  bool Has(int input) const {
    return input < inputs() && node_.inputs[input] != kNoValue;
  }
  // Whether the input is constant or left out.
  bool IsFixed(int input) const { return !Has(input) || constant(input); }

  // These three require Has(input).
  const TensorType& type(int input) const {
    return *values_[node_.inputs[input]].type;
  }
  const Shape& shape(int input) const { return type(input).shape; }
  const ConstantPtr& constant(int input) const {
    return values_[node_.inputs[input]].constant;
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
  void Ignore(std::string_view name) { Find(name); }

  // A list that old opsets hold in an attribute and new ones in an input, which
  // has to be constant and is taken. `otherwise` stands in for both; without
  // it, one of them is required.
  absl::StatusOr<Integers> List(std::string_view name, int input,
                                std::optional<Integers> otherwise = {});

  absl::Status CheckAttributes() const;

 private:
  const Attribute* Find(std::string_view name);

  const Node& node_;
  absl::Span<const ValueInfo> values_;
  absl::InlinedVector<int, 8> taken_;
  absl::InlinedVector<std::string_view, 8> asked_;
  std::string mistyped_;
};

// `axis` counted from the front.
absl::StatusOr<int> AxisIn(int rank, int64_t axis);

// The number by which attributes and files name the type.
constexpr int OnnxCode(DType dtype) {
  constexpr int kCodes[] = {1, 2, 3, 6, 7, 9};  // In the enumerators' order.
  return kCodes[static_cast<int>(dtype)];
}

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_CALL_H_
