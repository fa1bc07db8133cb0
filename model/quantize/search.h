// Judges a calibrated model, and leaves more in float until it is good enough.

#ifndef STRIDER_MODEL_QUANTIZE_SEARCH_H_
#define STRIDER_MODEL_QUANTIZE_SEARCH_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/model/quantize/measure.h"

namespace strider::model {

// One choice of layers, and how it fares.
struct Trial {
  Choices choices;
  Damages damages;
  OutputErrors errors;
  std::optional<QuantizedScores> scores;
};

// Layers are ranked on `calibration`, and the bounds are met on `judged`.
absl::StatusOr<Trial> ChooseLayers(Context& context, const Recipe& recipe,
                                   Exclusions excluded,
                                   const Batches& calibration,
                                   const Batches& judged,
                                   const QuantizeOptions& options);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SEARCH_H_
