// Measures a quantized model beside its float original: errors and speed.

#ifndef STRIDER_MODEL_QUANTIZE_MEASURE_H_
#define STRIDER_MODEL_QUANTIZE_MEASURE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/quantize/batches.h"
#include "strider/model/quantize/output_errors.h"
#include "strider/model/quantize/qdq_graph.h"
#include "strider/model/quantize/report.h"

namespace strider::model {

// Both graphs run just as they would from files.
absl::StatusOr<OutputErrors> MeasureOutputs(Context& context,
                                            const Graph& original,
                                            const Graph& quantized,
                                            const Batches& batches,
                                            const std::string& phase);

// For each unit, a layer with only its SQNRs and the share clipped.
absl::StatusOr<std::vector<QuantizedLayer>> MeasureUnits(
    Context& context, const Recipe& recipe, const Choices& choices,
    const Batches& batches);

// Whether it rounds anything of its own.
inline bool CanDamage(const Unit& unit, const Choice& choice) {
  return choice.quantized() && unit.role != Unit::Role::kMovement;
}

// For each such unit, OutputErrors::damage() if it alone were quantized. That
// takes a run of the float model for each unit and batch.
using Damages = std::vector<std::optional<double>>;
absl::StatusOr<Damages> MeasureDamages(Context& context, const Recipe& recipe,
                                       const Choices& choices,
                                       const Batches& batches);

// Sets the times of the report and of its layers, which are one for each unit,
// or else a notice that the machine was too busy. The models take turns, on
// real samples of the first one's shape: int8 kernels depend on the values.
absl::Status MeasureSpeed(Context& context, const QdqGraph& original,
                          const QdqGraph& quantized, const Batches& batches,
                          int runs, QuantizationReport& report);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_MEASURE_H_
