#include "strider/model/analysis/layer_names.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// Null unless the node is a conversion.
const char* ConversionSuffix(const Graph& graph, const Node& node) {
  if (node.op == kQuantize) return ".quantize";
  if (node.op == kDequantize) return ".dequantize";
  const bool equalizes =
      node.op == "Mul" && node.inputs.size() == 2 &&
      node.inputs[1] != kNoValue && graph.values[node.inputs[1]].constant &&
      absl::StrContains(graph.values[node.inputs[1]].name, kFactorsMark);
  return equalizes ? ".equalize" : nullptr;
}

void Number(std::string& name,
            absl::flat_hash_map<std::string, int>& times_used) {
  const int earlier = times_used[name]++;
  if (earlier > 0) absl::StrAppend(&name, "_", earlier);
}

void NameAfterModules(const ModuleTree& modules,
                      const std::vector<Layer*>& layers) {
  std::vector<bool> has_submodule(modules.size());
  has_submodule[0] = true;  // The model never lends its name.
  for (const Layer* layer : layers) {
    int module = modules[layer->node->module].parent;
    for (; module > 0 && !has_submodule[module];
         module = modules[module].parent) {
      has_submodule[module] = true;
    }
  }
  const auto module_at = [&](int64_t i) {
    return i >= 0 && i < std::ssize(layers) ? layers[i]->node->module : -1;
  };
  absl::flat_hash_map<std::string, int> times_used;
  for (int64_t i = 0; i < std::ssize(layers); ++i) {
    Layer& layer = *layers[i];
    const Node& node = *layer.node;
    layer.module = node.module;
    if (!node.name.empty()) {
      layer.name = PathIn(modules, node.module, node.name);
    } else if (!has_submodule[node.module] && module_at(i - 1) != node.module &&
               module_at(i + 1) != node.module) {
      layer.name = modules.Path(node.module);
      layer.module = modules[node.module].parent;
    } else {
      layer.name = PathIn(modules, node.module, absl::AsciiStrToLower(node.op));
      Number(layer.name, times_used);
    }
  }
}

}  // namespace

std::string PathIn(const ModuleTree& modules, int module,
                   const std::string& name) {
  const std::string path = modules.Path(module);
  return path.empty() || name.empty() ? path + name : path + "." + name;
}

void NameLayers(const Graph& graph, std::vector<Layer>& layers) {
  std::vector<Layer*> others;
  for (Layer& layer : layers) {
    if (ConversionSuffix(graph, *layer.node) == nullptr)
      others.push_back(&layer);
  }
  NameAfterModules(graph.modules, others);

  // The layer that made each value, looking through conversions.
  std::vector<const Layer*> makers(graph.values.size(), nullptr);
  absl::flat_hash_map<std::string, int> times_used;
  for (Layer& layer : layers) {
    const Node& node = *layer.node;
    const Layer* maker = &layer;
    if (const char* suffix = ConversionSuffix(graph, node)) {
      const bool has_input = !node.inputs.empty() && node.inputs[0] != kNoValue;
      maker = has_input ? makers[node.inputs[0]] : nullptr;
      layer.module = maker != nullptr ? maker->module : 0;
      layer.name =
          absl::StrCat(maker != nullptr ? maker->name : "input", suffix);
      Number(layer.name, times_used);
    }
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) makers[id] = maker;
    }
  }
}

std::string DescribeNode(const ModuleTree& modules, const Node& node) {
  const std::string path = PathIn(modules, node.module, node.name);
  return Printable(node.op) + (path.empty() ? "" : " " + Quoted(path));
}

}  // namespace strider::model
