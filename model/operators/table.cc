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
      return Unsupported(DTypeName(call.type(i).dtype), " input");
    }
  }
  return absl::OkStatus();
}

}  // namespace

const Operator* FindOperator(std::string_view name) {
  for (const absl::Span<const Operator> family :
       {ConvOperators(), ElementwiseOperators(), NormalizeOperators(),
        PoolOperators(), MatMulOperators(), ReshapeOperators(),
        MovementOperators(), IntegerOperators(), QuantizedOperators()}) {
    for (const Operator& op : family) {
      if (op.name == name) return &op;
    }
  }
  return nullptr;
}

absl::StatusOr<Binding> Bind(const Node& node,
                             absl::Span<const Operand> operands) {
  const Operator* op = FindOperator(node.op);
  if (op == nullptr) return Unsupported("");
  if (node.outputs.empty()) return Invalid("has no output");
  Call call(node, operands);
  STRIDER_RETURN_IF_ERROR(CheckInputs(*op, call));
  STRIDER_ASSIGN_OR_RETURN(Binding binding, op->bind(call));
  STRIDER_RETURN_IF_ERROR(call.CheckAttributes());
  for (const TensorType& output : binding.outputs) {
    if (output.shape.rank() > kMaxRank) {
      return Unsupported("rank ", output.shape.rank(), ", above the limit of ",
                         kMaxRank);
    }
    STRIDER_RETURN_IF_ERROR(output.shape.ByteSize(output.dtype).status());
  }
  return binding;
}

}  // namespace strider::model
