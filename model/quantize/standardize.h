// Makes a float graph fit to be quantized and written to a file.

#ifndef STRIDER_MODEL_QUANTIZE_STANDARDIZE_H_
#define STRIDER_MODEL_QUANTIZE_STANDARDIZE_H_

#include "absl/status/statusor.h"
#include "strider/model/analysis/analysis.h"

namespace strider::model {

// The same function in valid ONNX of opset 13 or later, which weights with a
// scale for each channel need. Batch norms are folded into their convolutions,
// and every input and output declares its axes. All operators must be known.
absl::StatusOr<Graph> Standardize(const Analysis& analysis);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_STANDARDIZE_H_
