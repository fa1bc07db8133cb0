#include "strider/model/onnx/onnx.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

using wire::Message;

// A module's name is repeated for each layer in it, and a layer's for each that
// is fused into it, so a long one would cost its length many times.
constexpr size_t kMaxNameBytes = 16384;

bool IsStandard(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

bool IsConstant(const Message& node) {
  return node.Bytes(NodeProto::kOpType) == "Constant" &&
         IsStandard(node.Bytes(NodeProto::kDomain)) &&
         node.Values(NodeProto::kOutput).size() == 1 &&
         node.Values(NodeProto::kAttribute).size() == 1;
}

// These leave out what a save writes anew, and what refers to values or
// operators by names that it may not keep.
Uninterpreted RestOfModel(const Message& model) {
  using P = ModelProto;
  return model.Except({P::kIrVersion, P::kProducerName, P::kProducerVersion,
                       P::kGraph, P::kOpsetImport, P::kTrainingInfo,
                       P::kFunctions, P::kConfiguration});
}

Uninterpreted RestOfGraph(const Message& graph) {
  using P = GraphProto;
  return graph.Except({P::kNode, P::kName, P::kInitializer, P::kInput,
                       P::kOutput, P::kValueInfo, P::kQuantizationAnnotation,
                       P::kSparseInitializer});
}

Uninterpreted RestOfNode(const Message& node) {
  using P = NodeProto;
  return node.Except({P::kInput, P::kOutput, P::kName, P::kOpType,
                      P::kAttribute, P::kDomain, P::kDeviceConfigurations});
}

Uninterpreted RestOfTensor(const Message& tensor) {
  using P = TensorProto;
  return tensor.Except({P::kDims, P::kDataType, P::kSegment, P::kFloatData,
                        P::kInt32Data, P::kStringData, P::kInt64Data, P::kName,
                        P::kRawData, P::kDoubleData, P::kUint64Data,
                        P::kExternalData, P::kDataLocation});
}

// The version of the standard operators, or 0 if there is none.
absl::StatusOr<int> StandardOpset(const Message& model) {
  int64_t version = 0;
  for (const Message& opset : model.Children(ModelProto::kOpsetImport)) {
    if (!IsStandard(opset.Bytes(OperatorSetIdProto::kDomain))) continue;
    version = opset.Int(OperatorSetIdProto::kVersion);
    if (version < 1 || version > kNewestOpset) {
      return Unsupported("opset ", version, " is unsupported: the newest is ",
                         kNewestOpset);
    }
  }
  return static_cast<int>(version);
}

// The innermost module that holds both. Either may be -1, for none.
int CommonModule(const ModuleTree& modules, int a, int b) {
  if (a < 0 || b < 0) return std::max(a, b);
  while (a != b) {
    int& later = a > b ? a : b;
    later = modules[later].parent;
  }
  return a;
}

// The dynamo exporter joins Slices into a Split that has no scopes. It belongs
// with the nodes that read its parts.
void PlaceSplits(Graph& graph) {
  std::vector<int> read_in(graph.values.size(), -1);
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id == kNoValue) continue;
      read_in[id] = CommonModule(graph.modules, read_in[id], node.module);
    }
  }
  for (Node& node : graph.nodes) {
    if (!node.name.starts_with("node_Split_")) continue;
    int module = -1;
    for (const ValueId id : node.outputs) {
      if (id == kNoValue) continue;
      module = CommonModule(graph.modules, module, read_in[id]);
    }
    if (module <= 0) continue;
    node.module = module;
    node.name.clear();
  }
}

// Imports one graph of a file.
class Importer {
 public:
  Importer(const ModelFile& file, Message source, int opset)
      : file_(file), source_(std::move(source)), opset_(opset) {}

  absl::StatusOr<Graph> Import() && {
    graph_.uninterpreted = RestOfGraph(source_);
    STRIDER_RETURN_IF_ERROR(DefineValues());
    for (const Message& node : source_.Children(GraphProto::kNode)) {
      if (!IsConstant(node)) STRIDER_RETURN_IF_ERROR(AddNode(node));
    }
    for (const Message& info : source_.Children(GraphProto::kValueInfo)) {
      Declare(info);
    }
    for (const Message& info : source_.Children(GraphProto::kOutput)) {
      const std::string name = info.Text(ValueInfoProto::kName);
      STRIDER_ASSIGN_OR_RETURN(const ValueId id, Find(name));
      if (opaque_.contains(id)) {
        return Unsupported("output ", Quoted(name), " has unsupported ",
                           opaque_[id]);
      }
      graph_.outputs.push_back({name, id});
      Declare(info);
    }
    if (graph_.outputs.empty()) return Invalid("the graph has no output");
    STRIDER_RETURN_IF_ERROR(SortNodes(graph_));
    PlaceSplits(graph_);
    return std::move(graph_);
  }

 private:
  absl::StatusOr<ValueId> Define(const std::string& name) {
    const ValueId id = graph_.AddValue({name});
    if (ids_.emplace(name, id).second) return id;
    return Invalid(Quoted(name), " is defined twice");
  }

  absl::StatusOr<ValueId> Find(const std::string& name) const {
    const auto entry = ids_.find(name);
    if (entry != ids_.end()) return entry->second;
    return Invalid(Quoted(name), " is used but never defined");
  }

  absl::Status DefineConstant(const std::string& name, const Message& tensor,
                              const absl::StatusOr<ConstantPtr>& constant) {
    STRIDER_ASSIGN_OR_RETURN(const ValueId id, Define(name));
    if (absl::IsUnimplemented(constant.status())) {
      opaque_[id] = std::string(constant.status().message());
      return absl::OkStatus();
    }
    STRIDER_RETURN_IF_ERROR(At("tensor " + Quoted(name), constant.status()));
    graph_.values[id].constant = *constant;
    graph_.values[id].uninterpreted = RestOfTensor(tensor);
    return absl::OkStatus();
  }

  // All of them first, because the nodes may come in any order.
  absl::Status DefineValues() {
    for (const Message& tensor : source_.Children(GraphProto::kInitializer)) {
      STRIDER_RETURN_IF_ERROR(DefineConstant(tensor.Text(TensorProto::kName),
                                             tensor,
                                             ImportTensor(tensor, file_)));
    }
    for (const auto& sparse :
         source_.Children(GraphProto::kSparseInitializer)) {
      const Message values = sparse.Child(SparseTensorProto::kValues);
      STRIDER_RETURN_IF_ERROR(DefineConstant(values.Text(TensorProto::kName),
                                             values,
                                             Unsupported("sparse tensor")));
    }
    const auto initializers = static_cast<ValueId>(graph_.values.size());
    for (const Message& input : source_.Children(GraphProto::kInput)) {
      const std::string name = input.Text(ValueInfoProto::kName);
      // Old files list their weights among the inputs.
      const auto known = ids_.find(name);
      if (known != ids_.end() && known->second < initializers) continue;
      STRIDER_ASSIGN_OR_RETURN(const ValueId id, Define(name));
      const absl::StatusOr<DeclaredType> type = ImportType(input);
      STRIDER_RETURN_IF_ERROR(
          At("input " + Quoted(name) + " is unsupported", type.status()));
      graph_.values[id].declared = *type;
      graph_.inputs.push_back(id);
    }
    for (const Message& node : source_.Children(GraphProto::kNode)) {
      if (IsConstant(node)) {
        const Message value = node.Child(NodeProto::kAttribute);
        STRIDER_RETURN_IF_ERROR(DefineConstant(node.Text(NodeProto::kOutput),
                                               value.Child(AttributeProto::kT),
                                               ImportConstant(value, file_)));
        continue;
      }
      for (const std::string_view name : node.Values(NodeProto::kOutput)) {
        if (name.empty()) continue;
        STRIDER_RETURN_IF_ERROR(Define(std::string(name)).status());
      }
    }
    return absl::OkStatus();
  }

  // Of several declarations, the first type counts, and the first remarks.
  void Declare(const Message& info) {
    const absl::StatusOr<ValueId> id = Find(info.Text(ValueInfoProto::kName));
    const absl::StatusOr<DeclaredType> type = ImportType(info);
    if (!id.ok() || !type.ok()) return;
    std::optional<DeclaredType>& declared = graph_.values[*id].declared;
    if (!declared) declared = *type;
    if (declared->uninterpreted_info.empty()) {
      declared->uninterpreted_info = type->uninterpreted_info;
    }
  }

  absl::StatusOr<std::vector<ValueId>> FindAll(const Message& node,
                                               wire::Tag names) const {
    std::vector<ValueId> ids;
    for (const std::string_view name : node.Values(names)) {
      ids.push_back(kNoValue);
      if (name.empty()) continue;
      STRIDER_ASSIGN_OR_RETURN(ids.back(), Find(std::string(name)));
    }
    while (!ids.empty() && ids.back() == kNoValue) ids.pop_back();
    return ids;
  }

  absl::StatusOr<Attribute> ImportAttribute(const Message& from) const {
    using P = AttributeProto;
    if (from.Has(P::kT)) return ImportTensor(from.Child(P::kT), file_);
    // A writer may leave out a value that is zero, or an old one the type.
    const int64_t type = from.Int(P::kType);
    if (type == P::kInt || from.Has(P::kI)) return from.Int(P::kI);
    if (type == P::kFloat || from.Has(P::kF)) return from.Float(P::kF);
    if (type == P::kString || from.Has(P::kS)) return from.Text(P::kS);
    std::vector<int64_t> ints = from.Ints(P::kInts);
    if (type == P::kIntList || !ints.empty()) return ints;
    return std::monostate();
  }

  absl::Status AddNode(const Message& from) {
    Node node = {.op = from.Text(NodeProto::kOpType),
                 .opset = opset_,
                 .uninterpreted = RestOfNode(from)};
    const std::string domain = from.Text(NodeProto::kDomain);
    if (!IsStandard(domain)) {
      node.op = domain + "." + node.op;
    } else if (opset_ == 0) {
      return Invalid("the model does not import ONNX's standard opset");
    }
    STRIDER_ASSIGN_OR_RETURN(node.inputs, FindAll(from, NodeProto::kInput));
    STRIDER_ASSIGN_OR_RETURN(node.outputs, FindAll(from, NodeProto::kOutput));
    for (const ValueId id : node.inputs) {
      if (opaque_.contains(id)) node.unsupported = opaque_[id];
    }
    for (const Message& attribute : from.Children(NodeProto::kAttribute)) {
      const std::string name = attribute.Text(AttributeProto::kName);
      absl::StatusOr<Attribute> value = ImportAttribute(attribute);
      if (absl::IsUnimplemented(value.status())) {
        node.unsupported = std::string(value.status().message());
        continue;
      }
      STRIDER_RETURN_IF_ERROR(At("attribute " + Quoted(name), value.status()));
      node.attributes[name] = *std::move(value);
    }
    PlaceInModule(from, graph_.modules, node);
    const std::string name = graph_.modules.Path(node.module) + node.name;
    if (name.size() > kMaxNameBytes) {
      return Invalid("the name ", Quoted(name), " has ", name.size(),
                     " bytes, above the limit of ", kMaxNameBytes);
    }
    graph_.nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  const ModelFile& file_;
  const Message source_;
  const int opset_;
  Graph graph_;
  absl::flat_hash_map<std::string, ValueId> ids_;
  // The constants that Strider cannot hold, and why.
  absl::flat_hash_map<ValueId, std::string> opaque_;
};

absl::StatusOr<Graph> ReadGraph(const std::string& path) {
  STRIDER_ASSIGN_OR_RETURN(const ModelFile file, MapModelFile(path));
  STRIDER_ASSIGN_OR_RETURN(const int opset, StandardOpset(file.model));
  STRIDER_ASSIGN_OR_RETURN(
      Graph graph,
      Importer(file, file.model.Child(ModelProto::kGraph), opset).Import());
  graph.name = file.path.stem().string();
  graph.uninterpreted_model = RestOfModel(file.model);
  return graph;
}

}  // namespace

absl::StatusOr<Model> LoadOnnx(const std::string& path) {
  absl::StatusOr<Graph> graph = ReadGraph(path);
  STRIDER_RETURN_IF_ERROR(At(absl::Utf8SafeCEscape(path), graph.status()));
  return ModelAccess::ModelOf(*std::move(graph));
}

}  // namespace strider::model
