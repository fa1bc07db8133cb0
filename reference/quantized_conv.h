// Int8 convolution by its definition: int64 sums, then float32 arithmetic, one
// rounded operation at a time. With p = input scale * the channel's weight
// scale, and sy and zy the output's scale and zero point:
//
//   v = (float(sum) + bias / p) * (p / sy), or with a residual (a, sa, za)
//   v = (float(sum) * p + bias + sa * float(a - za)) / sy
//   y = clamp(round_half_to_even(v) + zy, zy under ReLU or else qmin, qmax)

#ifndef STRIDER_REFERENCE_QUANTIZED_CONV_H_
#define STRIDER_REFERENCE_QUANTIZED_CONV_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/quant/qparams.h"
#include "strider/reference/geometry.h"

namespace strider::reference {

// Input, residual and output may each be uint8 or int8, in either layout.
struct QuantizedConv {
  Options options;
  ConstTensorView input;
  QParams input_params;
  ConstTensorView weights;              // Int8.
  Quantization quantization;            // Per tensor or per weight channel.
  std::optional<ConstTensorView> bias;  // Float32.
  std::optional<ConstTensorView> residual;
  QParams residual_params;
  QParams output_params;
  bool relu = false;
};

// Writes every element. `output` may be the residual.
absl::Status Compute(const QuantizedConv& conv, const TensorView& output);

// float(sum) * p + bias, into a float32 tensor.
absl::Status ComputeReals(const QuantizedConv& conv, const TensorView& output);

struct Mismatches {
  bool ok() const { return count == 0; }
  std::string ToString() const;

  int64_t compared = 0;
  int64_t count = 0;
  int worst_steps = 0;  // The largest difference.
  // That element.
  Index index = {};
  int actual = 0;
  int expected = 0;
};

// Fails only if the shapes or types do not fit. After an in-place add,
// `conv.residual` must be a copy from before it.
absl::StatusOr<Mismatches> Compare(const QuantizedConv& conv,
                                   const ConstTensorView& output,
                                   const Sample& sample = {});

}  // namespace strider::reference

#endif  // STRIDER_REFERENCE_QUANTIZED_CONV_H_
