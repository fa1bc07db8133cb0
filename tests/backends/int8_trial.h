// One int8 convolution with its data and scales, which a test may alter before
// it checks a run against the reference.

#ifndef STRIDER_TESTS_BACKENDS_INT8_TRIAL_H_
#define STRIDER_TESTS_BACKENDS_INT8_TRIAL_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/reference/quantized_conv.h"
#include "strider/tests/support/conv_cases.h"

namespace strider::test {

// Uniform from `low` to `high`.
Tensor RandomBytes(Random& random, DType dtype, const Shape& shape, int low,
                   int high);

struct Int8Trial {
  // What every backend serves, if the channels are multiples of 4: int8, no
  // zero points, channels-last, weights within ±127 per channel, no residual.
  static Int8Trial Plain(const ConvCase& shapes, Random& random);

  // Draws all but the operator anew: types, zero points, layouts and fusions.
  void VaryRun(Random& random);
  void AddResidual(DType dtype, QParams params, Random& random);

  QuantizedConv2d Create() const;

  // The test fails if a run changes its inputs, or fails having written.
  absl::StatusOr<reference::Mismatches> Run(const QuantizedConv2d& conv,
                                            Context& context,
                                            Random& random) const;

  ConvCase shapes;
  Tensor weights;
  Quantization quantization;
  std::optional<Tensor> bias;

  Tensor input;
  QParams input_params;
  DType output_type = DType::kInt8;
  Layout output_layout = Layout::kChannelsLast;
  QParams output_params;
  bool relu = false;
  std::optional<Tensor> residual;
  QParams residual_params;
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_BACKENDS_INT8_TRIAL_H_
