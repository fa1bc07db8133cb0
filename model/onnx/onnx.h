// Reads ONNX files of any opset. Their functions are inlined, and their float16
// tensors become float32, inputs and outputs included.
//
//   absl::StatusOr<Model> model = LoadOnnx("resnet18.onnx");
//
// Large weights stay in their files until a run needs them, so the files must
// not be rewritten during the call or while the model is in use. The model
// keeps its own file open, which may therefore be removed, or replaced by
// renaming. Operators that Strider lacks are no error here: a profile flags
// them, and a run names them.

#ifndef STRIDER_MODEL_ONNX_ONNX_H_
#define STRIDER_MODEL_ONNX_ONNX_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/model/model.h"

namespace strider::model {

// The model is named after the file, without folder and extension.
absl::StatusOr<Model> LoadOnnx(const std::string& path);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_ONNX_H_
