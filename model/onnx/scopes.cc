#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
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

// The innermost module that holds both. Either may be -1, for none.
int CommonModule(const ModuleTree& modules, int a, int b) {
  if (a < 0 || b < 0) return std::max(a, b);
  while (a != b) {
    int& later = a > b ? a : b;
    later = modules[later].parent;
  }
  return a;
}

// Whether one dotted path is the other, or lies below it.
bool IsWithin(const std::string& path, const std::string& outer) {
  return outer.empty() || (path + ".").starts_with(outer + ".");
}

// The path of the innermost module that owns all the weights that a node reads,
// if their names say.
std::optional<std::string> OwnerOfAll(const Graph& graph, const Node& node) {
  constexpr size_t kLongest = 1024;  // Bounds the time for each node.
  std::optional<std::string> owner;
  for (const ValueId id : node.inputs) {
    if (id == kNoValue) continue;
    const std::string& name = graph.values[id].name;
    if (!name.ends_with(".weight") || name.size() > kLongest) continue;
    if (!owner) owner = name.substr(0, name.rfind('.'));
    while (!IsWithin(name, *owner)) {
      const size_t dot = owner->rfind('.');
      owner->resize(dot == std::string::npos ? 0 : dot);
    }
  }
  return owner;
}

// The first name of the dotted `path`, with the index that a list adds to it.
std::string FirstStep(absl::string_view path) {
  const std::vector<std::string> names =
      absl::StrSplit(path, '.', absl::SkipEmpty());
  if (names.empty()) return "";
  const bool is_list = names.size() > 1 && absl::ascii_isdigit(names[1][0]);
  return is_list ? names[0] + "." + names[1] : names[0];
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

int ModuleOfCall(const wire::Message& source, Node call,
                 std::optional<int> within, Graph& graph) {
  ModuleTree& modules = graph.modules;
  const std::string name = source.Text(NodeProto::kName);
  const std::string function = source.Text(NodeProto::kOpType);
  const std::optional<std::string> owner = OwnerOfAll(graph, call);
  if (!within) PlaceInModule(source, modules, call);
  if (!within && (call.module > 0 || name.starts_with('/'))) {
    // TorchScript gives a call the scopes of its last node, which may be
    // deeper.
    int module = call.module;
    while (owner && !IsWithin(*owner, modules.Path(module))) {
      module = modules[module].parent;
    }
    if (module == 0) return 0;
    const Module known = modules[module];
    return modules.Child(known.parent, known.name, function);
  }
  const int caller = within.value_or(0);
  const std::string path = modules.Path(caller);
  if (owner && *owner != path && IsWithin(*owner, path)) {
    return Descend(modules, caller, FirstStep(owner->substr(path.size())),
                   function);
  }
  return modules.Child(caller, name.empty() ? function : name, function);
}

void PlaceInCall(int module, Graph& graph, Node& node) {
  const std::optional<std::string> owner = OwnerOfAll(graph, node);
  const std::string path = graph.modules.Path(module);
  node.module = owner && IsWithin(*owner, path)
                    ? Descend(graph.modules, module, owner->substr(path.size()))
                    : module;
}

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

std::string ScopedName(const ModuleTree& modules, const Node& node) {
  if (node.module == 0 && !node.name.empty()) return node.name;
  std::string name = node.name.empty() ? node.op : node.name + "/" + node.op;
  for (int i = node.module; i > 0; i = modules[i].parent) {
    name.insert(0, modules[i].name + "/");
  }
  return "/" + name;
}

}  // namespace strider::model
