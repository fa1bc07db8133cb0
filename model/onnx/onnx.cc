#include "strider/model/onnx/onnx.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/node_order.h"
#include "strider/model/onnx/scopes.h"
#include "strider/model/onnx/tensors.h"

namespace strider::model {
namespace {

using proto::AttributeProto;
using proto::TensorProto;

// A module's name is repeated for each layer in it, and a layer's for each that
// is fused into it, so a long one would cost its length many times.
constexpr size_t kMaxNameBytes = 16384;

bool IsStandard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

bool IsConstant(const proto::NodeProto& node) {
  return node.op_type() == "Constant" && IsStandard(node.domain()) &&
         node.output_size() == 1 && node.attribute_size() == 1;
}

// Whichever way a Constant node gives its value. Strings and sparse tensors
// get the undefined element type.
TensorProto AsTensor(const AttributeProto& value) {
  if (value.has_t()) return value.t();
  TensorProto tensor;
  const std::string& name = value.name();
  if (name == "value_float" || name == "value_floats") {
    tensor.set_data_type(TensorProto::FLOAT);
    *tensor.mutable_float_data() = value.floats();
    if (name == "value_float") tensor.add_float_data(value.f());
  } else if (name == "value_int" || name == "value_ints") {
    tensor.set_data_type(TensorProto::INT64);
    *tensor.mutable_int64_data() = value.ints();
    if (name == "value_int") tensor.add_int64_data(value.i());
  }
  if (name.ends_with('s')) {
    tensor.add_dims(value.floats_size() + value.ints_size());
  }
  return tensor;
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

class Importer {
 public:
  Importer(const ModelFile& file, std::filesystem::path path)
      : file_(file), source_(file.model.graph()), path_(std::move(path)) {}

  absl::StatusOr<Graph> Import() && {
    graph_.name = path_.stem().string();
    STRIDER_RETURN_IF_ERROR(ReadOpset());
    STRIDER_RETURN_IF_ERROR(DefineValues());
    for (const proto::NodeProto& node : source_.node()) {
      if (!IsConstant(node)) STRIDER_RETURN_IF_ERROR(AddNode(node));
    }
    for (const auto& info : source_.value_info()) Declare(info);
    for (const auto& info : source_.output()) {
      STRIDER_ASSIGN_OR_RETURN(const ValueId id, Find(info.name()));
      if (opaque_.contains(id)) {
        return Unsupported("output ", Quoted(info.name()), " has unsupported ",
                           opaque_[id]);
      }
      graph_.outputs.push_back({info.name(), id});
      Declare(info);
    }
    if (graph_.outputs.empty()) return Invalid("the graph has no output");
    STRIDER_RETURN_IF_ERROR(SortNodes(graph_));
    PlaceSplits(graph_);
    return std::move(graph_);
  }

 private:
  absl::Status ReadOpset() {
    for (const auto& opset : file_.model.opset_import()) {
      if (!IsStandard(opset.domain())) continue;
      if (opset.version() < 1 || opset.version() > kNewestOpset) {
        return Unsupported("opset ", opset.version(),
                           " is unsupported: the newest is ", kNewestOpset);
      }
      opset_ = static_cast<int>(opset.version());
    }
    return absl::OkStatus();
  }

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

  absl::Status DefineConstant(const std::string& name,
                              const TensorProto& tensor,
                              const std::optional<FileRange>& raw_data) {
    STRIDER_ASSIGN_OR_RETURN(const ValueId id, Define(name));
    const absl::StatusOr<ConstantPtr> constant =
        ImportTensor(tensor, path_, raw_data);
    if (absl::IsUnimplemented(constant.status())) {
      opaque_[id] = std::string(constant.status().message());
      return absl::OkStatus();
    }
    STRIDER_RETURN_IF_ERROR(At("tensor " + Quoted(name), constant.status()));
    graph_.values[id].constant = *constant;
    return absl::OkStatus();
  }

  // All of them first, because the nodes may come in any order.
  absl::Status DefineValues() {
    for (int i = 0; i < source_.initializer_size(); ++i) {
      const TensorProto& tensor = source_.initializer(i);
      STRIDER_RETURN_IF_ERROR(
          DefineConstant(tensor.name(), tensor, file_.raw_data[i]));
    }
    for (const auto& sparse : source_.sparse_initializer()) {
      STRIDER_ASSIGN_OR_RETURN(const ValueId id,
                               Define(sparse.values().name()));
      opaque_[id] = "sparse tensor";
    }
    const auto initializers = static_cast<ValueId>(graph_.values.size());
    for (const auto& input : source_.input()) {
      // Old files list their weights among the inputs.
      const auto known = ids_.find(input.name());
      if (known != ids_.end() && known->second < initializers) continue;
      STRIDER_ASSIGN_OR_RETURN(const ValueId id, Define(input.name()));
      const absl::StatusOr<DeclaredType> type = ImportType(input.type());
      STRIDER_RETURN_IF_ERROR(At(
          "input " + Quoted(input.name()) + " is unsupported", type.status()));
      graph_.values[id].declared = *type;
      graph_.inputs.push_back(id);
    }
    for (const proto::NodeProto& node : source_.node()) {
      if (IsConstant(node)) {
        STRIDER_RETURN_IF_ERROR(DefineConstant(
            node.output(0), AsTensor(node.attribute(0)), std::nullopt));
        continue;
      }
      for (const std::string& name : node.output()) {
        if (!name.empty()) STRIDER_RETURN_IF_ERROR(Define(name).status());
      }
    }
    return absl::OkStatus();
  }

  void Declare(const proto::ValueInfoProto& info) {
    const absl::StatusOr<ValueId> id = Find(info.name());
    const absl::StatusOr<DeclaredType> type = ImportType(info.type());
    if (id.ok() && type.ok() && !graph_.values[*id].declared) {
      graph_.values[*id].declared = *type;
    }
  }

  absl::StatusOr<std::vector<ValueId>> FindAll(
      const google::protobuf::RepeatedPtrField<std::string>& names) const {
    std::vector<ValueId> ids;
    for (const std::string& name : names) {
      ids.push_back(kNoValue);
      if (name.empty()) continue;
      STRIDER_ASSIGN_OR_RETURN(ids.back(), Find(name));
    }
    while (!ids.empty() && ids.back() == kNoValue) ids.pop_back();
    return ids;
  }

  absl::StatusOr<Attribute> ImportAttribute(const AttributeProto& from) const {
    if (from.has_t()) return ImportTensor(from.t(), path_);
    // A writer may leave out a value that is zero, or an old one the type.
    const AttributeProto::AttributeType type = from.type();
    if (type == AttributeProto::INT || from.has_i()) return from.i();
    if (type == AttributeProto::FLOAT || from.has_f()) return from.f();
    if (type == AttributeProto::STRING || from.has_s()) return from.s();
    if (type == AttributeProto::INTS || from.ints_size() > 0) {
      return std::vector<int64_t>(from.ints().begin(), from.ints().end());
    }
    return std::monostate();
  }

  absl::Status AddNode(const proto::NodeProto& from) {
    Node node = {.op = from.op_type(), .opset = opset_};
    if (!IsStandard(from.domain())) {
      node.op = from.domain() + "." + node.op;
    } else if (opset_ == 0) {
      return Invalid("the model does not import ONNX's standard opset");
    }
    STRIDER_ASSIGN_OR_RETURN(node.inputs, FindAll(from.input()));
    STRIDER_ASSIGN_OR_RETURN(node.outputs, FindAll(from.output()));
    for (const ValueId id : node.inputs) {
      if (opaque_.contains(id)) node.unsupported = opaque_[id];
    }
    for (const AttributeProto& attribute : from.attribute()) {
      absl::StatusOr<Attribute> value = ImportAttribute(attribute);
      if (absl::IsUnimplemented(value.status())) {
        node.unsupported = std::string(value.status().message());
        continue;
      }
      STRIDER_RETURN_IF_ERROR(
          At("attribute " + Quoted(attribute.name()), value.status()));
      node.attributes[attribute.name()] = *std::move(value);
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
  const proto::GraphProto& source_;
  const std::filesystem::path path_;
  int opset_ = 0;
  Graph graph_;
  absl::flat_hash_map<std::string, ValueId> ids_;
  // The constants that Strider cannot hold, and why.
  absl::flat_hash_map<ValueId, std::string> opaque_;
};

absl::StatusOr<Graph> ReadGraph(const std::string& path) {
  STRIDER_ASSIGN_OR_RETURN(const ModelFile file, ReadModelFile(path));
  // Weights are read later, when the working directory may have changed.
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (error) return Invalid(error.message());
  return Importer(file, absolute).Import();
}

}  // namespace

absl::StatusOr<Model> LoadOnnx(const std::string& path) {
  absl::StatusOr<Graph> graph = ReadGraph(path);
  STRIDER_RETURN_IF_ERROR(At(absl::Utf8SafeCEscape(path), graph.status()));
  return ModelAccess::ModelOf(*std::move(graph));
}

}  // namespace strider::model
