// Puts QuantizeLinear and DequantizeLinear nodes around the chosen units.

#ifndef STRIDER_MODEL_QUANTIZE_QDQ_GRAPH_H_
#define STRIDER_MODEL_QUANTIZE_QDQ_GRAPH_H_

#include <vector>

#include "strider/model/quantize/calibrate.h"

namespace strider::model {

// The float graph's values keep their numbers.
struct QdqGraph {
  Graph graph;
  // By unit: its output here. If that is integers, they have its factors on.
  std::vector<ValueId> results;
  std::vector<int> owners;  // By value: the unit that makes it, or -1.
};

enum class Wiring {
  kAlone,  // The quantized model.
  // The float model, which no unit owns, and beside it the quantized one.
  kBeside,
  // Likewise, but each quantized unit reads the float model and feeds nothing.
  kIsolated,
};

QdqGraph WriteQdq(const Recipe& recipe, const Choices& choices,
                  Wiring wiring = Wiring::kAlone);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_QDQ_GRAPH_H_
