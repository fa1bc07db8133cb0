// Measures a quantized model beside its float original: errors and speed.

#ifndef STRIDER_MODEL_QUANTIZE_MEASURE_H_
#define STRIDER_MODEL_QUANTIZE_MEASURE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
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

// Sets the times of the report and of its layers, which are one for each unit.
// The models take turns, on real samples: int8 kernels depend on the values.
absl::Status MeasureSpeed(Context& context, const QdqGraph& original,
                          const QdqGraph& quantized, const Batches& batches,
                          int runs, QuantizationReport& report);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_MEASURE_H_
