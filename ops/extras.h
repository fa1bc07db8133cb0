// What a model may ask of a product, float or int8, beyond the public PostOps.
// Only the native backend has these.

#ifndef STRIDER_OPS_EXTRAS_H_
#define STRIDER_OPS_EXTRAS_H_

#include <cstdint>
#include <optional>

#include "strider/ops/nn/unary_op.h"

namespace strider::internal {

// scale function(x) + shift, after the bias and before the clamp.
struct OutputFunction {
  nn::UnaryFunction function;
  float scale = 1;
  float shift = -0.0F;  // Which, unlike 0, changes no value.
  bool before_residual = true;
};

// For a channels-last tensor that is some of the channels of a wider one: how
// many that has. Otherwise 0. A residual has the output's. The caller answers
// for the overlaps, since such tensors may lie between each other's pixels.
struct Pitches {
  int64_t input = 0;
  int64_t output = 0;
};

struct Extras {
  static Extras Of(const Extras* given) {
    return given != nullptr ? *given : Extras{};
  }

  bool pitched() const { return pitches.input != 0 || pitches.output != 0; }

  std::optional<OutputFunction> function;
  Pitches pitches;

  // The rest are for int8 convolutions.

  // The output and any residual are floats, whose parameters are ignored.
  bool float_output = false;
  // Each channel is multiplied by its own, in place of the division by the
  // output's scale. They are positive, and from MakeChannelArray(). Not for
  // transposed convolutions.
  const float* factors = nullptr;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_EXTRAS_H_
