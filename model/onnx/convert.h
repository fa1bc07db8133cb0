// Between ONNX's tensors, types and node names, and Strider's. Types that
// Strider lacks are Unimplemented.

#ifndef STRIDER_MODEL_ONNX_CONVERT_H_
#define STRIDER_MODEL_ONNX_CONVERT_H_

#include <string>

#include "absl/status/statusor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

// Checks that all the data of a tensor of `file` is there, but leaves large
// data where it is. Booleans become uint8.
absl::StatusOr<ConstantPtr> ImportTensor(const wire::Message& tensor,
                                         const ModelFile& file);

// The attribute of a Constant node, whichever way it gives the value.
absl::StatusOr<ConstantPtr> ImportConstant(const wire::Message& attribute,
                                           const ModelFile& file);

absl::StatusOr<DeclaredType> ImportType(const wire::Message& value_info);

// PyTorch's modules, from what its two exporters leave in a node.

// Sets the node's module, or its name if the file tells of no module.
void PlaceInModule(const wire::Message& source, ModuleTree& modules,
                   Node& node);

// A name from which PlaceInModule() gets the node's place back.
std::string ScopedName(const ModuleTree& modules, const Node& node);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_CONVERT_H_
