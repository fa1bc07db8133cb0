// Defines an operator by others, which are bound and folded as they are named:
//
//   Expansion e(call);
//   const ValueId x = e.Input(0);
//   return e.Finish({e.Op("Div", {x, e.Op("ReduceL2", {x})})});
//
// The first failure is kept, and Finish() returns it. Every value made after it
// is a float32 scalar.

#ifndef STRIDER_MODEL_OPERATORS_EXPANSION_H_
#define STRIDER_MODEL_OPERATORS_EXPANSION_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"

namespace strider::model {

class Expansion {
 public:
  explicit Expansion(Call& call) : call_(call), values_(call.values()) {}

  // kNoValue if it is left out.
  ValueId Input(int i) const {
    return call_.Has(i) ? call_.node().inputs[i] : kNoValue;
  }
  ValueInfo InfoOf(ValueId id) const { return values_[id]; }
  Shape ShapeOf(ValueId id) const { return values_[id].type->shape; }
  DType DTypeOf(ValueId id) const { return values_[id].type->dtype; }
  const absl::Status& status() const { return status_; }

  ValueId Fixed(const ConstantPtr& constant);
  ValueId Scalar(long double value, DType dtype = DType::kFloat32);
  ValueId Integer(int64_t value) { return Scalar(value, DType::kInt64); }
  ValueId List(const Integers& list);
  ValueId Iota(int64_t count);  // int64, from 0.

  // One of ONNX's operators, in its newest form.
  ValueId Op(std::string_view op, std::vector<ValueId> inputs,
             Attributes attributes = {});
  // Any node, whose `count` outputs are made here.
  std::vector<ValueId> Add(Node node, size_t count);
  // A step without its inputs and outputs.
  std::vector<ValueId> Emit(Step step, std::vector<ValueId> inputs);
  // All the nodes of a subgraph. Returns its outputs.
  std::vector<ValueId> Splice(const Graph& graph,
                              absl::Span<const ValueId> inputs);

  // These add nothing if they would change nothing.
  ValueId Cast(ValueId x, DType dtype);
  ValueId Reshape(ValueId x, const Shape& shape);
  ValueId Transpose(ValueId x, const Integers& order);
  ValueId Expand(ValueId x, const Shape& shape);
  ValueId Slice(ValueId x, const nn::SliceRange& range);
  // Makes `axis` the last, and the reverse.
  ValueId ToLast(ValueId x, int axis);
  ValueId FromLast(ValueId x, int axis);

  // Results that the node has no outputs for are dropped. The cost is that of
  // all the steps, but for conversions to and from quantized integers.
  absl::StatusOr<Step> Finish(std::vector<ValueId> results);

 private:
  ValueId NewValue(ValueInfo info = {});
  absl::Status Define(const Node& node, Step step);
  std::vector<ValueId> Outcome(const absl::Status& status,
                               std::vector<ValueId> outputs);

  Call& call_;
  std::vector<ValueInfo>& values_;
  std::vector<Step> steps_;
  absl::Status status_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_EXPANSION_H_
