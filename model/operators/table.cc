#include "strider/model/operators/table.h"

#include <algorithm>
#include <map>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

absl::Status CheckInputs(const Operator& op, const Call& call) {
  if (call.inputs() > op.max_inputs) {
    return Invalid("has ", call.inputs(), " inputs but takes at most ",
                   op.max_inputs);
  }
  const int required = op.max_inputs == kAny && op.min_inputs > 0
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
  return {AttentionOperators(),   ControlFlowOperators(),
          DetectionOperators(),   EinsumOperators(),
          ElementwiseOperators(), FunctionOperators(),
          IndexingOperators(),    IntegerProductOperators(),
          MovementOperators(),    NormalizeOperators(),
          PlainOperators(),       PoolOperators(),
          ProductOperators(),     QLinearOperators(),
          QuantizedOperators(),   RecurrentOperators(),
          ReduceOperators(),      ResizeOperators(),
          ShapeOperators(),       ViewOperators()};
}

const Operator* FindOperator(std::string_view name) {
  static const auto* const by_name = [] {
    auto* rows = new std::map<std::string_view, const Operator*>;
    for (const absl::Span<const Operator> family : OperatorFamilies()) {
      for (const Operator& row : family) rows->emplace(row.name, &row);
    }
    return rows;
  }();
  const auto found = by_name->find(name);
  return found != by_name->end() ? found->second : nullptr;
}

std::vector<ValueId> QuantizedWeights(const Node& node) {
  std::vector<ValueId> weights;
  const Operator* op = FindOperator(node.op);
  if (op == nullptr) return weights;
  for (const int i : op->quantized_weights) {
    if (Call(node).Has(i)) weights.push_back(node.inputs[i]);
  }
  return weights;
}

absl::Status CheckOutputs(const Step& step) {
  for (const TensorType& output : step.output_types) {
    if (output.shape.rank() > kMaxRank) {
      return Unsupported("rank ", output.shape.rank(), ", above the limit of ",
                         kMaxRank);
    }
    STRIDER_RETURN_IF_ERROR(output.shape.ByteSize(output.dtype).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<Step> Bind(const Node& node, std::vector<ValueInfo>& values) {
  const Operator* op = FindOperator(node.op);
  if (op == nullptr) return Unsupported("");
  if (node.outputs.empty()) return Invalid("has no output");
  Call call(node, &values);
  call.Ignore("consumed_inputs");  // A hint to Caffe2, before opset 6.
  STRIDER_RETURN_IF_ERROR(CheckInputs(*op, call));
  STRIDER_ASSIGN_OR_RETURN(Step step, op->bind(call));
  STRIDER_RETURN_IF_ERROR(call.CheckAttributes());
  STRIDER_RETURN_IF_ERROR(CheckOutputs(step));
  step.inputs = call.InputsLeft();
  step.outputs = node.outputs;
  step.outputs.resize(step.output_types.size(), kNoValue);
  return step;
}

}  // namespace strider::model
