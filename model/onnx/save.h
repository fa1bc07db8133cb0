// Writes a quantized model as a standard ONNX file in QDQ form.
//
//   absl::Status status = SaveOnnx(*quantized, "int8.onnx");

#ifndef STRIDER_MODEL_ONNX_SAVE_H_
#define STRIDER_MODEL_ONNX_SAVE_H_

#include <string>

#include "absl/status/status.h"
#include "strider/model/quantize/quantize.h"

namespace strider::model {

// Takes what QuantizeModel() returned. The file holds all the weights, and so
// must be under 2 GiB. On an error, a file already at `path` is untouched.
// Doc strings, metadata and unknown fields are kept, but for those of
// attributes and of the weights that were replaced. Inputs and outputs that
// were float16 still are, but all between them is float32 or integer.
absl::Status SaveOnnx(const QuantizedModel& quantized, const std::string& path);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_SAVE_H_
