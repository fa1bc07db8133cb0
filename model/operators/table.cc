#include "strider/model/operators/table.h"

#include <algorithm>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

absl::Status CheckInputs(const Operator& op, const Call& call) {
  if (call.inputs() > op.max_inputs) {
    return Invalid("has ", call.inputs(), " inputs but takes at most ",
                   op.max_inputs);
  }
  const int required = op.max_inputs == kAny
                           ? std::max(op.min_inputs, call.inputs())
                           : op.min_inputs;
  for (int i = 0; i < required; ++i) {
    if (!call.Has(i)) return Invalid("input ", i, " is missing");
  }
  for (int i = 0; i < std::min(op.float_inputs, call.inputs()); ++i) {
    if (call.Has(i) && call.type(i).dtype != DType::kFloat32) {
      return Unsupported(call.type(i).dtype, " input");
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<absl::Span<const Operator>> OperatorFamilies() {
  return {ProductOperators(),   ElementwiseOperators(), FunctionOperators(),
          NormalizeOperators(), PoolOperators(),        ViewOperators(),
          MovementOperators(),  ShapeOperators(),       QuantizedOperators()};
}

const Operator* FindOperator(std::string_view name) {
  for (const absl::Span<const Operator> family : OperatorFamilies()) {
    const auto found = std::ranges::find(family, name, &Operator::name);
    if (found != family.end()) return found;
  }
  return nullptr;
}

std::vector<ValueId> QuantizedWeights(const Node& node) {
  std::vector<ValueId> weights;
  for (const int i : FindOperator(node.op)->quantized_weights) {
    if (Call(node, {}).Has(i)) weights.push_back(node.inputs[i]);
  }
  return weights;
}

absl::StatusOr<Step> Bind(const Node& node,
                          absl::Span<const ValueInfo> values) {
  const Operator* op = FindOperator(node.op);
  if (op == nullptr) return Unsupported("");
  if (node.outputs.empty()) return Invalid("has no output");
  Call call(node, values);
  STRIDER_RETURN_IF_ERROR(CheckInputs(*op, call));
  STRIDER_ASSIGN_OR_RETURN(Step step, op->bind(call));
  STRIDER_RETURN_IF_ERROR(call.CheckAttributes());
  for (const TensorType& output : step.output_types) {
    if (output.shape.rank() > kMaxRank) {
      return Unsupported("rank ", output.shape.rank(), ", above the limit of ",
                         kMaxRank);
    }
    STRIDER_RETURN_IF_ERROR(output.shape.ByteSize(output.dtype).status());
  }
  step.inputs = call.InputsLeft();
  step.outputs = node.outputs;
  step.outputs.resize(step.output_types.size());
  return step;
}

}  // namespace strider::model
