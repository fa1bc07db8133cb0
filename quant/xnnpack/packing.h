// Turns int8 weights and a run's scales into one of XNNPACK's operators, whose
// bias is an integer where ours is a float.

#ifndef STRIDER_QUANT_XNNPACK_PACKING_H_
#define STRIDER_QUANT_XNNPACK_PACKING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "strider/core/dtype.h"
#include "strider/ops/xnnpack/operator.h"
#include "strider/quant/cpu/int8_weights.h"

namespace strider::internal::xnnpack {

// The type, int8 or uint8, of the activations of the operator that suits these
// weights, or why none does.
absl::StatusOr<DType> ActivationTypeFor(const Int8Weights& weights);

// What an operator writes: a byte b stands for (b - zero_point) * step steps of
// the output. Bytes count from the least of their type.
struct Grid {
  float step;
  int32_t zero_point;
  int32_t min;
};

struct Scaling {
  float input_scale;
  int32_t input_zero_point;  // Counted likewise.
  float output_scale;
  Grid grid;
};

// Before it is rounded to the grid, each result is within half a step of the
// output of the exact one. Refuses scales with which that is impossible.
absl::StatusOr<Operator> Pack(const Int8Weights& weights, DType activations,
                              const Scaling& scaling);

}  // namespace strider::internal::xnnpack

#endif  // STRIDER_QUANT_XNNPACK_PACKING_H_
