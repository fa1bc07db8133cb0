#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strider/model/onnx/convert.h"
#include "strider/model/onnx/model_file.h"
#include "strider/model/onnx/schema.h"

namespace strider::model {
namespace {

// The items of a Python list of plain strings, such as "['', 'fc']".
std::vector<std::string> ParseList(const std::string& text) {
  const std::vector<std::string> pieces = absl::StrSplit(text, '\'');
  std::vector<std::string> items;
  for (size_t i = 1; i + 1 < pieces.size(); i += 2) items.push_back(pieces[i]);
  return items;
}

// The module at the dotted `path` below `module`. `type` may be qualified.
int Descend(ModuleTree& modules, int module, absl::string_view path,
            const std::string& type = "") {
  const std::vector<std::string> names =
      absl::StrSplit(path, '.', absl::SkipEmpty());
  for (const std::string& name : names) {
    const bool is_last = &name == &names.back();
    module = modules.Child(module, name,
                           is_last ? type.substr(type.rfind('.') + 1) : "");
  }
  return module;
}

// TorchScript: "/layer1/layer1.0/conv1/Conv". A scope that is an index repeats
// the scope before it.
int FromNodeName(const std::string& name, ModuleTree& modules) {
  std::vector<std::string> scopes = absl::StrSplit(name, '/');
  scopes.pop_back();
  int module = 0;
  std::string outer;
  for (const std::string& scope : scopes) {
    module = Descend(modules, module, absl::StripPrefix(scope, outer + "."));
    outer = scope;
  }
  return module;
}

// The module that owns the weights of a Conv or Gemm, if their name says.
std::string OwnerOfWeights(const wire::Message& node) {
  const std::string_view op = node.Bytes(NodeProto::kOpType);
  if (op != "Conv" && op != "Gemm") return {};
  const std::vector<std::string_view> inputs = node.Values(NodeProto::kInput);
  if (inputs.size() < 2) return {};
  absl::string_view name(inputs[1].data(), inputs[1].size());
  absl::ConsumeSuffix(&name, "_DequantizeLinear_Output");  // ONNX Runtime's.
  return absl::ConsumeSuffix(&name, ".weight") ? std::string(name) : "";
}

}  // namespace

void PlaceInModule(const wire::Message& source, ModuleTree& modules,
                   Node& node) {
  const std::string name = source.Text(NodeProto::kName);
  if (name.starts_with('/')) {
    node.module = FromNodeName(name, modules);
    return;
  }
  // Dynamo: full paths from the model down, and last the operator's own name.
  const std::vector<std::string> paths = ParseList(
      LookUp(source, NodeProto::kMetadataProps, "pkg.torch.onnx.name_scopes"));
  std::vector<std::string> types = ParseList(LookUp(
      source, NodeProto::kMetadataProps, "pkg.torch.onnx.class_hierarchy"));
  types.resize(paths.size());
  for (size_t i = 0; i + 1 < paths.size(); ++i) {
    node.module = Descend(modules, 0, paths[i], types[i]);
  }
  // A layer into which it folds a batch norm has that one's scopes, or none.
  const bool has_own_scopes =
      !paths.empty() && !absl::StrContains(types.back(), "batch_norm");
  const std::string owner = OwnerOfWeights(source);
  if (!has_own_scopes && !owner.empty()) {
    node.module = Descend(modules, 0, owner);
  } else if (paths.empty()) {
    node.name = name;
  }
}

std::string ScopedName(const ModuleTree& modules, const Node& node) {
  if (node.module == 0 && !node.name.empty()) return node.name;
  std::string name = node.name.empty() ? node.op : node.name + "/" + node.op;
  for (int i = node.module; i > 0; i = modules[i].parent) {
    name.insert(0, modules[i].name + "/");
  }
  return "/" + name;
}

}  // namespace strider::model
