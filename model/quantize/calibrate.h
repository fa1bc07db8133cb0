// Chooses factors, scales and integer weights from samples.

#ifndef STRIDER_MODEL_QUANTIZE_CALIBRATE_H_
#define STRIDER_MODEL_QUANTIZE_CALIBRATE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/quantize/batches.h"
#include "strider/model/quantize/choices.h"
#include "strider/model/quantize/equalize.h"
#include "strider/model/quantize/weights.h"
#include "strider/quant/qparams.h"

namespace strider::model {

// All that calibration decides. It serves the choices that it was made for, and
// any that leave more in float.
struct Recipe {
  // By value, with the scales shared as the choices need.
  std::vector<QParams> ParamsFor(const Choices& choices) const;

  const Network& network;
  std::vector<TensorSummary> summaries;  // By value, without the factors.
  std::vector<Factors> factors;          // By value.
  std::vector<QParams> observed;         // By value, with them. They are uint8.
  std::vector<IntegerWeights> weights;   // By unit.
};

absl::StatusOr<Recipe> Calibrate(Context& context, const Network& network,
                                 const Choices& choices, const Batches& batches,
                                 ObserverKind observer, int largest_weight);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_CALIBRATE_H_
