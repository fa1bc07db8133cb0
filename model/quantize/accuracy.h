// Measures how far a quantized model is from its float original.

#ifndef STRIDER_MODEL_QUANTIZE_ACCURACY_H_
#define STRIDER_MODEL_QUANTIZE_ACCURACY_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/quantize/batches.h"
#include "strider/model/quantize/qdq_graph.h"
#include "strider/model/quantize/report.h"

namespace strider::model {

struct OutputAccuracy {
  double sqnr_db = 0;
  std::optional<double> top1_agreement;
};

// Both graphs run just as they would from files.
absl::StatusOr<OutputAccuracy> MeasureOutputs(Context& context,
                                              const Graph& original,
                                              const Graph& quantized,
                                              const Batches& batches,
                                              const std::string& phase);

// For each unit, a layer with only its SQNRs and the share clipped.
absl::StatusOr<std::vector<QuantizedLayer>> MeasureUnits(
    Context& context, const Recipe& recipe, absl::Span<const Choice> choices,
    const Batches& batches);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_ACCURACY_H_
