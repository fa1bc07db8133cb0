// Times a quantized model beside its float original.

#ifndef STRIDER_MODEL_QUANTIZE_SPEED_H_
#define STRIDER_MODEL_QUANTIZE_SPEED_H_

#include "absl/status/status.h"
#include "strider/model/quantize/batches.h"
#include "strider/model/quantize/qdq_graph.h"
#include "strider/model/quantize/report.h"

namespace strider::model {

// Sets the times of the report and of its layers, which are one for each unit.
// The models take turns, on real samples: int8 kernels depend on the values.
absl::Status MeasureSpeed(Context& context, const QdqGraph& original,
                          const QdqGraph& quantized, const Batches& batches,
                          int runs, QuantizationReport& report);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_SPEED_H_
