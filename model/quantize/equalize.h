// Equalizes the ranges of a tensor's channels, so that one scale suits them
// all.
//
// The integers of channel c then stand for factors[c] times its values. A
// product divides its weights by its input's factors and multiplies them by its
// output's, or else multiplies after its activation. Pools, sums, concats and
// the like pass them on. So into a depthwise layer, they are a scale for each
// channel; between dense ones, they trade the noise of weights for that of
// activations.

#ifndef STRIDER_MODEL_QUANTIZE_EQUALIZE_H_
#define STRIDER_MODEL_QUANTIZE_EQUALIZE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/quantize/channels.h"
#include "strider/model/quantize/choices.h"

namespace strider::model {

struct Factors {
  int axis = kNoAxis;
  std::vector<float> values;  // Each at least 1. Empty if all are 1.

  bool empty() const { return values.empty(); }
  float operator[](int64_t c) const { return empty() ? 1 : values[c]; }
};

// Whether the unit in int8 gives a result that has its output's factors with no
// Mul, from inputs (or for a product, a residual) that have theirs.
bool CarriesFactors(const Unit& unit);

// For each value. `summaries` has all those that `choices` round. The factors
// hold for any choices that leave more in float.
absl::StatusOr<std::vector<Factors>> Equalize(
    const Network& network, const Choices& choices,
    const std::vector<TensorSummary>& summaries, int largest_weight);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_EQUALIZE_H_
