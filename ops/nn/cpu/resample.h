// Applies a table of taps along each axis of a tensor: the work of Resize, for
// floats and for quantized bytes.

#ifndef STRIDER_OPS_NN_CPU_RESAMPLE_H_
#define STRIDER_OPS_NN_CPU_RESAMPLE_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/nn/cpu/kernels.h"

namespace strider::internal {

// Output i is the sum over k < taps of weight(k, i) times input first[i] + k.
// Along the axis, `first` only rises or only falls.
struct AxisTaps {
  AxisTaps(int64_t input, int64_t output, int64_t taps)
      : input(input),
        output(output),
        taps(taps),
        first(output + kMostLanes),
        weights(taps * output + kMostLanes) {}

  float& weight(int64_t tap, int64_t i) { return weights[tap * output + i]; }

  int64_t input;
  int64_t output;
  int64_t taps;
  // Both are padded, so that a vector can be loaded from any entry.
  std::vector<int32_t> first;
  std::vector<float> weights;
  // The outputs that are not extrapolated.
  int64_t begin = 0;
  int64_t end = 0;
  bool identity = false;
};

struct ResizePlan {
  Shape input;
  Shape output;
  bool nearest = false;  // Then each axis has one tap, of weight 1.
  float extrapolation_value = 0;
  std::vector<AxisTaps> axes;  // None if the output is empty.
};

struct ResampleValues {
  // Its first bytes are the element that extrapolated outputs get.
  uint64_t fill = 0;
  // For uint8 and int8, whose sums are taken about the input's zero point,
  // multiplied, rounded, and added to the output's.
  int32_t input_zero_point = 0;
  int32_t output_zero_point = 0;
  float multiplier = 1;
};

// The arguments have been checked. Either both tensors are of uint8 or int8, or
// they have one type, which is float32 unless the plan is of nearest.
absl::Status Resample(Context& context, const char* name,
                      const ResizePlan& plan, const ResampleValues& values,
                      const ConstTensorView& input, const TensorView& output);

}  // namespace strider::internal

#endif  // STRIDER_OPS_NN_CPU_RESAMPLE_H_
