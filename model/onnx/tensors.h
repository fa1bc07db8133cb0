// ONNX's tensors and types as Strider's. Those that it lacks are Unimplemented.

#ifndef STRIDER_MODEL_ONNX_TENSORS_H_
#define STRIDER_MODEL_ONNX_TENSORS_H_

#include "absl/status/statusor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"

namespace strider::model {

// Checks that all the data of a tensor of `file` is there, but leaves large
// data where it is. Booleans become uint8.
absl::StatusOr<ConstantPtr> ImportTensor(const wire::Message& tensor,
                                         const ModelFile& file);

// The attribute of a Constant node, whichever way it gives the value.
absl::StatusOr<ConstantPtr> ImportConstant(const wire::Message& attribute,
                                           const ModelFile& file);

absl::StatusOr<DeclaredType> ImportType(const wire::Message& value_info);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_TENSORS_H_
