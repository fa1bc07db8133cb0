// A network as plain data, before any input shape is chosen. Operators have
// ONNX's names, inputs and attributes.

#ifndef STRIDER_MODEL_GRAPH_GRAPH_H_
#define STRIDER_MODEL_GRAPH_GRAPH_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "strider/model/graph/constant.h"
#include "strider/model/model.h"

namespace strider::model {

inline constexpr int kMaxRank = 8;
inline constexpr int kMaxModuleDepth = 64;
inline constexpr int kNewestOpset = 21;

// An index into Graph::values.
using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;  // An optional one that is left out.

// Fields that a file gave and Strider does not interpret, such as doc strings
// and metadata. They stay encoded, for a save to write back.
using Uninterpreted = std::string;

struct DeclaredAxis {
  std::optional<int64_t> size;  // A default, unless `fixed`.
  bool fixed = false;
  std::string symbol;  // Axes that share one have the same size.
  Uninterpreted uninterpreted;
};

struct DeclaredType {
  DType dtype = DType::kFloat32;
  std::optional<std::vector<DeclaredAxis>> axes;  // Absent if the rank is free.
  Uninterpreted uninterpreted;
  Uninterpreted uninterpreted_info;  // Of the declaration around the type.
  bool is_float16 = false;           // In the file. Then `dtype` is float32.
};

struct Value {
  std::string name;
  ConstantPtr constant;
  // Every input has one. Of other values, it is believed only when their
  // operator is unknown.
  std::optional<DeclaredType> declared;
  Uninterpreted uninterpreted;  // Of the constant.
};

// A branch of an If or the body of a Loop, with values of its own. Its inputs,
// which need not be declared, end with one for each of its node's captures.
using Subgraph = std::shared_ptr<const Graph>;

// monostate stands for a kind that no operator here reads.
using Attribute = std::variant<std::monostate, int64_t, float, std::string,
                               std::vector<int64_t>, std::vector<float>,
                               std::vector<std::string>, ConstantPtr, Subgraph>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Node {
  std::string op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes;
  int opset = kNewestOpset;
  int module = 0;           // The innermost, as an index into Graph::modules.
  std::string name;         // If empty, module and operator give it one.
  std::string unsupported;  // Why it cannot run, if its reader already knows.
  Uninterpreted uninterpreted;
  // How many of the last inputs are values that its subgraphs read from
  // outside.
  int captures = 0;
};

struct Module {
  std::string name;  // Within its parent.
  std::string type;
  int parent = -1;  // Always an earlier module.
  int depth = 0;
};

// Modules by index, with the model itself at 0.
class ModuleTree {
 public:
  // Adds the child if it is new. Nesting beyond kMaxModuleDepth is flattened.
  int Child(int parent, std::string_view name, std::string_view type);

  // Dotted, and empty for the model.
  std::string Path(int module) const;

  const Module& operator[](int module) const { return modules_[module]; }
  int size() const { return static_cast<int>(modules_.size()); }

 private:
  std::vector<Module> modules_ = {{.type = "Model"}};
  absl::flat_hash_map<std::pair<int, std::string>, int> children_;
};

struct Output {
  std::string name;
  ValueId value;
};

// Each value is an input, a constant or the output of one node, and each node
// comes after those that it reads from.
struct Graph {
  std::string name;
  std::vector<Value> values;
  std::vector<Node> nodes;
  ModuleTree modules;
  std::vector<ValueId> inputs;
  std::vector<Output> outputs;
  Uninterpreted uninterpreted;
  Uninterpreted uninterpreted_model;  // Of the model around the graph.
  std::vector<std::string> notices;   // What users should know of its reading.

  ValueId AddValue(Value value) {
    values.push_back(std::move(value));
    return static_cast<ValueId>(values.size() - 1);
  }
};

// The way between Graph and its public face.
struct ModelAccess {
  static Model ModelOf(Graph graph) {
    return Model(std::make_shared<const Graph>(std::move(graph)));
  }
  static const Graph& GraphOf(const Model& model) { return *model.graph_; }
};

// Puts the nodes in an order in which they can run.
// Keeps the order where it is already valid. Fails on a cycle.
absl::Status SortNodes(Graph& graph);

std::vector<const Graph*> SubgraphsOf(const Node& node);

// A file does not say what was learned. Scalars and integers seldom were.
inline bool LooksLearned(const TensorType& type) {
  return type.dtype == DType::kFloat32 && type.shape.rank() > 0;
}

// For each value, how often nodes read it or it is an output.
std::vector<int> CountReads(const Graph& graph);

}  // namespace strider::model

#endif  // STRIDER_MODEL_GRAPH_GRAPH_H_
