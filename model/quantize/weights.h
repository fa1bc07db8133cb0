// A product's weights as integers, with a scale for each channel.

#ifndef STRIDER_MODEL_QUANTIZE_WEIGHTS_H_
#define STRIDER_MODEL_QUANTIZE_WEIGHTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/model/quantize/choices.h"
#include "strider/model/quantize/equalize.h"

namespace strider::model {

struct IntegerWeights {
  ConstantPtr values;  // int8 and symmetric.
  std::vector<float> scales;
  // For each output channel. It makes up for what rounding does to the mean.
  std::vector<double> bias;
};

// Of the input that a product reads.
struct RoundedInput {
  const Factors& factors;
  float scale;
  // By channel, with the factors on. Both are empty if they are not known.
  const std::vector<double>& means;
  const std::vector<double>& rounded_means;
};

absl::StatusOr<IntegerWeights> QuantizeWeights(const Network& network,
                                               const Unit& product,
                                               const RoundedInput& input,
                                               int largest);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_WEIGHTS_H_
