// Between ONNX's tensors, types and node names, and Strider's. Types that
// Strider lacks are Unimplemented, but float16 and double become float32.

#ifndef STRIDER_MODEL_ONNX_CONVERT_H_
#define STRIDER_MODEL_ONNX_CONVERT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/wire.h"

namespace strider::model {

// Smaller tensors, such as shapes, are not worth another visit to the file.
inline constexpr int kLargeTensor = 1024;  // Bytes.

// Between ONNX's codes and names such as "float16". A strange name gives 0.
std::string ElementTypeName(int64_t code);
int64_t ElementTypeNamed(const std::string& name);

// Checks that all the data of a tensor of `file` is there, but leaves large
// data where it is. Booleans become 0 or 1.
absl::StatusOr<ConstantPtr> ImportTensor(const wire::Message& tensor,
                                         const ModelFile& file);

// It is dense once loaded, and only then are its indices checked.
absl::StatusOr<ConstantPtr> ImportSparse(const wire::Message& sparse,
                                         const ModelFile& file);

// The attribute of a Constant node, whose name is `form`.
absl::StatusOr<ConstantPtr> ImportConstant(std::string_view form,
                                           const wire::Message& attribute,
                                           const ModelFile& file);

// Any but a subgraph.
absl::StatusOr<Attribute> ImportAttribute(const wire::Message& attribute,
                                          const ModelFile& file);

// That of a tensor's elements, or such as "sequence". Empty if none is given.
std::string TypeNameOf(const wire::Message& value_info);
// The code of a tensor's elements, or 0.
int64_t ElementTypeOf(const wire::Message& value_info);
std::optional<std::vector<DeclaredAxis>> ImportAxes(
    const wire::Message& value_info);
absl::StatusOr<DeclaredType> ImportType(const wire::Message& value_info);

// PyTorch's modules, from what its two exporters leave in a node.

// Sets the node's module, or its name if the file tells of no module.
void PlaceInModule(const wire::Message& source, ModuleTree& modules,
                   Node& node);

// The module that stands for one call of a function. `within` is that of the
// call around it, if there is one.
int ModuleOfCall(const wire::Message& source, Node call,
                 std::optional<int> within, Graph& graph);

// For a node of a function, whose own name would be the same in every call.
void PlaceInCall(int module, Graph& graph, Node& node);

// The dynamo exporter joins Slices into a Split that has no scopes. It belongs
// with the nodes that read its parts.
void PlaceSplits(Graph& graph);

// A name from which PlaceInModule() gets the node's place back.
std::string ScopedName(const ModuleTree& modules, const Node& node);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_CONVERT_H_
