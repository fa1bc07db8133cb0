// Recovers PyTorch's modules from what its two exporters leave in a node.

#ifndef STRIDER_MODEL_ONNX_SCOPES_H_
#define STRIDER_MODEL_ONNX_SCOPES_H_

#include <string>

#include "strider/model/graph/graph.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

// Sets the node's module, or its name if the file tells of no module.
void PlaceInModule(const wire::Message& source, ModuleTree& modules,
                   Node& node);

// A name from which PlaceInModule() gets the node's place back.
std::string ScopedName(const ModuleTree& modules, const Node& node);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_SCOPES_H_
