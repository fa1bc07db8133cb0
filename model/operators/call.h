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
#include "strider/model/operators/binding.h"

namespace strider::model {

using Integers = std::vector<int64_t>;

// An attribute that the operator never asks for might change the answer, so it
// makes the node unsupported. One of the wrong type reads as absent, and
// CheckAttributes() reports it.
class Call {
 public:
  Call(const Node& node, absl::Span<const Operand> operands)
      : node_(node), operands_(operands) {}

  int opset() const { return node_.opset; }
  int inputs() const { return static_cast<int>(operands_.size()); }
  int outputs() const { return static_cast<int>(node_.outputs.size()); }

  bool Has(int input) const {
    return input < inputs() && operands_[input].type != nullptr;
  }
  // Whether the input is constant or left out.
  bool IsFixed(int input) const { return !Has(input) || constant(input); }

  // These three require Has(input).
  const TensorType& type(int input) const { return *operands_[input].type; }
  const Shape& shape(int input) const { return type(input).shape; }
  const ConstantPtr& constant(int input) const {
    return operands_[input].constant;
  }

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
  // has to be constant. `otherwise` stands in for both; without it, one of them
  // is required.
  absl::StatusOr<Integers> List(std::string_view name, int input,
                                std::optional<Integers> otherwise = {});

  absl::Status CheckAttributes() const;

 private:
  const Attribute* Find(std::string_view name);

  const Node& node_;
  absl::Span<const Operand> operands_;
  absl::InlinedVector<std::string_view, 8> asked_;
  std::string mistyped_;
};

// `axis` counted from the front.
absl::StatusOr<int> AxisIn(int rank, int64_t axis);

// The value of a float32 constant of one element.
absl::StatusOr<float> ScalarOf(const Constant& constant);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_CALL_H_
