// A product's weights and bias as integers, with a scale for each channel.

#ifndef STRIDER_MODEL_QUANTIZE_WEIGHTS_H_
#define STRIDER_MODEL_QUANTIZE_WEIGHTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/model/quantize/units.h"

namespace strider::model {

// Each list holds the inputs of a DequantizeLinear, or nothing.
struct IntegerWeights {
  std::vector<ConstantPtr> weights;  // int8 and symmetric.
  std::vector<ConstantPtr> bias;     // int32, in the steps of the sums.
};

absl::StatusOr<IntegerWeights> QuantizeWeights(Context& context,
                                               const Unit& product,
                                               float input_scale,
                                               bool reduce_range);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_WEIGHTS_H_
