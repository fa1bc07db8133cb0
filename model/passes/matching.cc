#include "strider/model/passes/matching.h"

#include <cmath>

namespace strider::model {

FoldedWeights FoldedWeightsOf(const Program& program) {
  FoldedWeights folded;
  for (const ValueInfo& value : program.values) {
    if (value.folded_from && value.folded_from->As<op::Dequantize>())
      folded[value.constant.get()] = value.folded_from.get();
  }
  return folded;
}

bool IsJust(const Step* step, nn::BinaryOp op) {
  return step != nullptr && IsBinary(*step, op) && !step->epilogue.clamp;
}

std::optional<WithScalar> MatchScalar(const Rewriter& rewriter,
                                      const Step* step, nn::BinaryOp op) {
  if (!IsJust(step, op)) return std::nullopt;
  const bool commutes = op == nn::BinaryOp::kAdd || op == nn::BinaryOp::kMul;
  for (int i = 0; i < (commutes ? 2 : 1); ++i) {
    const ConstantPtr& constant = rewriter[step->inputs[1 - i]].constant;
    if (!constant || constant->type.shape.num_elements() != 1 ||
        rewriter.TypeOf(step->inputs[i]) != step->output_types[0]) {
      continue;
    }
    if (const absl::StatusOr<float> scalar = ScalarOf(*constant); scalar.ok())
      return WithScalar{step->inputs[i], *scalar};
  }
  return std::nullopt;
}

std::optional<WithScalar> MatchFactor(const Rewriter& rewriter,
                                      const Step* step) {
  std::optional<WithScalar> match =
      MatchScalar(rewriter, step, nn::BinaryOp::kMul);
  if (!match) {
    match = MatchScalar(rewriter, step, nn::BinaryOp::kDiv);
    if (match) match->scalar = 1 / match->scalar;
  }
  return match && std::isnormal(match->scalar) ? match : std::nullopt;
}

}  // namespace strider::model
