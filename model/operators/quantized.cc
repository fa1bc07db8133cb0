// The operators of quantized models.

#include "strider/core/status_macros.h"
#include "strider/model/operators/conv_node.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// The other inputs are scales and zero points.
absl::StatusOr<Binding> BindQLinearConv(Call& call) {
  constexpr int kWeights = 3;
  constexpr int kOutputZeroPoint = 7;
  constexpr int kBias = 8;
  STRIDER_ASSIGN_OR_RETURN(const ConvNode geometry,
                           ReadConvNode(call, kWeights, kBias));
  std::vector<int> learnable = {kWeights};
  if (call.Has(kBias)) learnable.push_back(kBias);
  return Binding{
      .outputs = {{call.type(kOutputZeroPoint).dtype, geometry.output}},
      .cost = geometry.cost,
      .learnable = std::move(learnable),
      .count_only = true};
}

constexpr Operator kOperators[] = {{"QLinearConv", BindQLinearConv, 8, 9, 0}};

}  // namespace

absl::Span<const Operator> QuantizedOperators() { return kOperators; }

}  // namespace strider::model
