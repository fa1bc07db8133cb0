// Puts QuantizeLinear and DequantizeLinear nodes around the chosen units.

#ifndef STRIDER_MODEL_QUANTIZE_QDQ_GRAPH_H_
#define STRIDER_MODEL_QUANTIZE_QDQ_GRAPH_H_

#include <vector>

#include "absl/types/span.h"
#include "strider/model/quantize/units.h"
#include "strider/model/quantize/weights.h"
#include "strider/quant/qparams.h"

namespace strider::model {

// All that calibration decides, whichever units are then quantized.
struct Recipe {
  const Analysis& analysis;
  std::vector<Unit> units;
  std::vector<QParams> activations;     // By value. They are uint8.
  std::vector<IntegerWeights> weights;  // By unit.
};

struct QdqGraph {
  Graph graph;                   // The float graph's values keep their numbers.
  std::vector<ValueId> results;  // By unit: its output here, in float.
  std::vector<int> owners;       // By value: the unit that makes it, or -1.
};

// The quantized model.
QdqGraph Connected(const Recipe& recipe, absl::Span<const Choice> choices);

// The float model, and beside each chosen unit a quantized copy that has the
// same inputs and feeds nothing.
QdqGraph Isolated(const Recipe& recipe, absl::Span<const Choice> choices);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_QDQ_GRAPH_H_
