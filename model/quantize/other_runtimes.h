// Keeps files clear of what ONNX Runtime and OpenVINO refuse or get wrong.
// tools/check_quantized_graphs.py finds such forms.

#ifndef STRIDER_MODEL_QUANTIZE_OTHER_RUNTIMES_H_
#define STRIDER_MODEL_QUANTIZE_OTHER_RUNTIMES_H_

#include <vector>

#include "strider/model/quantize/units.h"

namespace strider::model {

// Leaves in float the units that their int8 optimizations mishandle.
void AvoidOthersFaults(std::vector<Unit>& units);

// ONNX Runtime has the float operators of opset 28, but not its QuantizeLinear.
// For Strider's types, all but three are the same in 27.
void AvoidOpset28(Graph& graph);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_OTHER_RUNTIMES_H_
