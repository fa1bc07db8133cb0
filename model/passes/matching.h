// What several passes ask about the steps before the one on offer.

#ifndef STRIDER_MODEL_PASSES_MATCHING_H_
#define STRIDER_MODEL_PASSES_MATCHING_H_

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "strider/model/passes/rewriter.h"

namespace strider::model {

// The Dequantize steps that have been folded into these constants.
using FoldedWeights = absl::flat_hash_map<const Constant*, const Step*>;
FoldedWeights FoldedWeightsOf(const Program& program);

// Whether `step`, which may be null, is that operator with no clamp.
bool IsJust(const Step* step, nn::BinaryOp op);

// A step that is `operand` op `scalar`, or the reverse where that is the same,
// and has its operand's shape.
struct WithScalar {
  ValueId operand;
  float scalar;
};
std::optional<WithScalar> MatchScalar(const Rewriter& rewriter,
                                      const Step* step, nn::BinaryOp op);

// Likewise for a multiplication or a division, with the finite factor.
std::optional<WithScalar> MatchFactor(const Rewriter& rewriter,
                                      const Step* step);

}  // namespace strider::model

#endif  // STRIDER_MODEL_PASSES_MATCHING_H_
