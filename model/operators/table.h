// The operators. Each is a row of the table at the end of one of the files
// here, with a bind function that holds its shape rule, cost and kernel.

#ifndef STRIDER_MODEL_OPERATORS_TABLE_H_
#define STRIDER_MODEL_OPERATORS_TABLE_H_

#include <limits>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/model/graph/graph.h"
#include "strider/model/operators/binding.h"
#include "strider/model/operators/call.h"

namespace strider::model {

inline constexpr int kAny = std::numeric_limits<int>::max();

struct Operator {
  std::string_view name;
  // InvalidArgument means that the node is wrong, and Unimplemented that it is
  // a form of the operator that Strider lacks.
  absl::StatusOr<Binding> (*bind)(Call& call);
  int min_inputs = 1;
  int max_inputs = 1;  // With kAny, none may be left out.
  // How many of the leading inputs must be float32, and may be learnable.
  int float_inputs = kAny;
  int learnable_inputs = kAny;
};

// Null if there is none.
const Operator* FindOperator(std::string_view name);

// Checks the node against its row, binds it, and checks the result's shapes.
absl::StatusOr<Binding> Bind(const Node& node,
                             absl::Span<const Operand> operands);

absl::Span<const Operator> ConvOperators();
absl::Span<const Operator> ElementwiseOperators();
absl::Span<const Operator> IntegerOperators();
absl::Span<const Operator> MatMulOperators();
absl::Span<const Operator> MovementOperators();
absl::Span<const Operator> NormalizeOperators();
absl::Span<const Operator> PoolOperators();
absl::Span<const Operator> QuantizedOperators();
absl::Span<const Operator> ReshapeOperators();

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_TABLE_H_
