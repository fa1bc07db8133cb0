// ONNX's operators. Each is a row of the table at the end of one of the files
// here, with a bind function that reads a node into a typed step. Nothing after
// that looks at an attribute.

#ifndef STRIDER_MODEL_OPERATORS_TABLE_H_
#define STRIDER_MODEL_OPERATORS_TABLE_H_

#include <limits>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/operators/call.h"
#include "strider/model/program/step.h"

namespace strider::model {

inline constexpr int kAny = std::numeric_limits<int>::max();

inline constexpr std::string_view kQuantize = "QuantizeLinear";
inline constexpr std::string_view kDequantize = "DequantizeLinear";

// Not ONNX's: a Conv with this attribute only sums products, and so is exact on
// small integers.
inline constexpr char kDirectOnly[] = "strider.direct";

struct Operator {
  std::string_view name;
  // Gives a step without its inputs and outputs. InvalidArgument means that the
  // node is wrong, Unimplemented that Strider lacks this form of it, and
  // Unavailable that it can be bound only once the value of an input has been
  // computed.
  absl::StatusOr<Step> (*bind)(Call& call);
  int min_inputs = 1;
  int max_inputs = 1;  // With kAny, none may be left out unless all may.
  // How many of the leading inputs must be float32, and may be learnable.
  int float_inputs = kAny;
  int learnable_inputs = kAny;
  // If not empty, the learnable inputs are these instead, of whatever type.
  absl::Span<const int> quantized_weights;
};

// Null if there is none.
const Operator* FindOperator(std::string_view name);

// Those of the node's inputs that its row calls so.
std::vector<ValueId> QuantizedWeights(const Node& node);

// Checks the node against its row, binds it, and checks the result's shapes.
// `values` has the types of its inputs, and gains any within a composite step.
// The step may have fewer outputs than the node.
absl::StatusOr<Step> Bind(const Node& node, std::vector<ValueInfo>& values);

// Whether an output's rank and size are within the limits.
absl::Status CheckOutputs(const Step& step);

// All of the tables below.
std::vector<absl::Span<const Operator>> OperatorFamilies();

absl::Span<const Operator> AttentionOperators();
absl::Span<const Operator> ControlFlowOperators();
absl::Span<const Operator> DetectionOperators();
absl::Span<const Operator> EinsumOperators();
absl::Span<const Operator> ElementwiseOperators();
absl::Span<const Operator> FunctionOperators();
absl::Span<const Operator> IndexingOperators();
absl::Span<const Operator> IntegerProductOperators();
absl::Span<const Operator> MovementOperators();
absl::Span<const Operator> NormalizeOperators();
absl::Span<const Operator> PlainOperators();
absl::Span<const Operator> PoolOperators();
absl::Span<const Operator> ProductOperators();
absl::Span<const Operator> QLinearOperators();
absl::Span<const Operator> QuantizedOperators();
absl::Span<const Operator> RecurrentOperators();
absl::Span<const Operator> ReduceOperators();
absl::Span<const Operator> ResizeOperators();
absl::Span<const Operator> ShapeOperators();
absl::Span<const Operator> ViewOperators();

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_TABLE_H_
