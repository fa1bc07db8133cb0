#include "strider/model/graph/graph.h"

namespace strider::model {

int ModuleTree::Child(int parent, std::string_view name,
                      std::string_view type) {
  const int depth = modules_[parent].depth + 1;
  if (depth > kMaxModuleDepth) return parent;
  const auto [entry, is_new] =
      children_.try_emplace({parent, std::string(name)}, size());
  if (is_new) modules_.push_back({std::string(name), "", parent, depth});
  std::string& known_type = modules_[entry->second].type;
  if (known_type.empty()) known_type = type;
  return entry->second;
}

std::string ModuleTree::Path(int module) const {
  const Module& self = modules_[module];
  return self.parent <= 0 ? self.name : Path(self.parent) + "." + self.name;
}

const std::string& Model::name() const { return graph_->name; }

std::vector<std::string> Model::input_names() const {
  std::vector<std::string> names;
  names.reserve(graph_->inputs.size());
  for (const ValueId input : graph_->inputs) {
    names.push_back(graph_->values[input].name);
  }
  return names;
}

std::vector<std::string> Model::output_names() const {
  std::vector<std::string> names;
  names.reserve(graph_->outputs.size());
  for (const Output& output : graph_->outputs) names.push_back(output.name);
  return names;
}

std::vector<const Graph*> SubgraphsOf(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<Subgraph>(&attribute)) {
      graphs.push_back(graph->get());
    }
  }
  return graphs;
}

std::vector<int> CountReads(const Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++reads[id];
    }
  }
  for (const Output& output : graph.outputs) ++reads[output.value];
  return reads;
}

}  // namespace strider::model
