// Decides which units to leave in float. Each function adds to `excluded`.

#ifndef STRIDER_MODEL_QUANTIZE_MIXED_PRECISION_H_
#define STRIDER_MODEL_QUANTIZE_MIXED_PRECISION_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/model/quantize/measure.h"

namespace strider::model {

// Those that the cost model finds slower in int8, with their conversions.
void ExcludeSlower(const Network& network, Exclusions& excluded);

// Those that would give one scale to tensors of very different ranges.
void ExcludeUnlikeRanges(const Recipe& recipe, Exclusions& excluded);

// How many samples MeasureDamages() can be given in a few seconds. May be 0.
int64_t AffordableSamples(const Network& network, const Choices& choices,
                          int64_t batch_size);

// The units that have a damage, from the most for each millisecond saved.
std::vector<size_t> Ranked(const Network& network, const Exclusions& excluded,
                           const Damages& damages);

// Those that make much of the noise, and save next to no time or space.
void ExcludeNoisy(const Network& network, const Damages& damages,
                  Exclusions& excluded);

// As few of `ranked`, from the first, as it takes to pass, which none does not.
// It bisects. Their number does not quite order the results, but the one chosen
// has been seen to pass, or is all, and one fewer to fail.
absl::Status ExcludeUntil(
    absl::FunctionRef<absl::StatusOr<bool>(const Exclusions&)> passes,
    const std::vector<size_t>& ranked, const char* why, Exclusions& excluded);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_MIXED_PRECISION_H_
