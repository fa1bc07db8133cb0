// What the passes need to know of single operators.

#ifndef STRIDER_MODEL_OPERATORS_FUSED_H_
#define STRIDER_MODEL_OPERATORS_FUSED_H_

#include <cstdint>

#include "strider/model/operators/binding.h"

namespace strider::model {

// Where the passes may add an input: a bias to Conv and to a MatMul whose
// weights are packed, and to Conv a residual of the output's shape.
inline constexpr int kBiasInput = 2;
inline constexpr int kResidualInput = 3;

Binding UnaryBinding(const TensorType& type, const nn::UnaryFunction& function);

// Takes the channels of `type` as `groups` rows, and transposes them.
Binding ChannelShuffleBinding(const TensorType& type, int64_t groups);

inline constexpr float kDefaultEpsilon = 1e-5F;

struct ScaleAndShift {
  Tensor scale;
  Tensor shift;
};

// Of a batch norm whose inputs 1 to 4 are constant.
absl::StatusOr<ScaleAndShift> LoadScaleAndShift(
    absl::Span<const Operand> operands, float epsilon);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_FUSED_H_
