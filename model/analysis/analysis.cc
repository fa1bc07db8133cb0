#include "strider/model/analysis/analysis.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/constant_folding.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

class Analyzer {
 public:
  Analyzer(const Graph& graph, InputTypes inputs)
      : graph_(graph),
        inputs_(std::move(inputs)),
        values_(graph.values.size()),
        is_read_(graph.values.size()) {
    for (ValueId id = 0; id < std::ssize(values_); ++id) {
      const ConstantPtr& constant = graph.values[id].constant;
      if (!constant) continue;
      values_[id] = ValueInfo::Of(constant);
      // A file does not say what was learned. Scalars and integers seldom were.
      const TensorType& type = constant->type;
      if (type.dtype == DType::kFloat32 && type.shape.rank() > 0) {
        values_[id].parameters = {id};
      }
    }
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      values_[graph.inputs[i]].type = inputs_.types[i];
    }
    for (const Output& output : graph.outputs) is_read_[output.value] = true;
    for (const Node& node : graph.nodes) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) is_read_[id] = true;
      }
    }
  }

  absl::Status Add(const Node& node) {
    Layer layer = {.node = &node};
    STRIDER_ASSIGN_OR_RETURN(layer.step, TryToBind(node));
    if (!layer.step) {
      for (const ValueId id : node.outputs) {
        if (id == kNoValue || !graph_.values[id].declared) continue;
        values_[id].type = inputs_.Resolve(*graph_.values[id].declared);
      }
    } else {
      STRIDER_ASSIGN_OR_RETURN(const bool folded,
                               FoldConstants(node, *layer.step, values_));
      if (folded) return absl::OkStatus();
      const std::vector<TensorType>& types = layer.step->output_types;
      for (size_t i = 0; i < types.size(); ++i) {
        if (node.outputs[i] != kNoValue)
          values_[node.outputs[i]].type = types[i];
      }
      STRIDER_RETURN_IF_ERROR(Count(layer));
    }
    layers_.push_back(std::move(layer));
    return absl::OkStatus();
  }

  Analysis Finish() && {
    NameLayers(graph_, layers_);
    return {.graph = &graph_,
            .values = std::move(values_),
            .layers = std::move(layers_),
            .unsupported = {unsupported_.begin(), unsupported_.end()},
            .notices = std::move(inputs_.notices)};
  }

 private:
  std::nullopt_t NoteUnsupported(const Node& node, const std::string& reason) {
    unsupported_.insert(Printable(node.op) +
                        (reason.empty() ? "" : " (" + reason + ")"));
    return std::nullopt;
  }

  absl::StatusOr<std::optional<Step>> TryToBind(const Node& node) {
    if (FindOperator(node.op) == nullptr) return NoteUnsupported(node, "");
    if (!node.unsupported.empty()) {
      return NoteUnsupported(node, node.unsupported);
    }
    for (const ValueId id : node.inputs) {
      if (id != kNoValue && !values_[id].type) return std::nullopt;
    }
    absl::StatusOr<Step> step = Bind(node, values_);
    if (absl::IsUnimplemented(step.status())) {
      return NoteUnsupported(node, std::string(step.status().message()));
    }
    STRIDER_RETURN_IF_ERROR(step.status());
    for (size_t i = step->output_types.size(); i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue && is_read_[node.outputs[i]]) {
        return NoteUnsupported(node, absl::StrCat("output ", i + 1));
      }
    }
    return *std::move(step);
  }

  // Sets the layer's bytes, and keeps the sum of all counts in range.
  absl::Status Count(Layer& layer) {
    bool overflow = false;
    const auto add = [&](int64_t& sum, int64_t amount) {
      overflow = __builtin_add_overflow(sum, amount, &sum) || overflow;
    };
    absl::flat_hash_set<ValueId> seen = {kNoValue};
    for (const ValueId id : layer.node->inputs) {
      if (!seen.insert(id).second) continue;
      const ValueInfo& input = values_[id];
      const bool is_setting =
          input.constant && input.type->dtype == DType::kInt64;
      if (!is_setting) add(layer.bytes_read, input.type->bytes());
    }
    for (const TensorType& output : layer.step->output_types) {
      add(layer.bytes_written, output.bytes());
    }
    const Cost& cost = layer.step->cost;
    layer.bytes_read = cost.bytes_read.value_or(layer.bytes_read);
    layer.bytes_written = cost.bytes_written.value_or(layer.bytes_written);
    for (const int64_t count :
         {layer.bytes_read, layer.bytes_written, cost.macs, cost.flops}) {
      add(all_counts_, count);
    }
    if (!overflow) return absl::OkStatus();
    return Invalid("the shapes are too large: the costs overflow 64 bits");
  }

  const Graph& graph_;
  InputTypes inputs_;
  std::vector<ValueInfo> values_;
  std::vector<bool> is_read_;
  std::vector<Layer> layers_;
  std::set<std::string> unsupported_;
  int64_t all_counts_ = 1;  // So that a count that has saturated overflows.
};

}  // namespace

absl::StatusOr<Analysis> Analyze(const Graph& graph,
                                 absl::Span<const Shape> input_shapes) {
  STRIDER_ASSIGN_OR_RETURN(InputTypes inputs,
                           InputTypes::Choose(graph, input_shapes));
  Analyzer analyzer(graph, std::move(inputs));
  for (const Node& node : graph.nodes) {
    if (const absl::Status status = analyzer.Add(node); !status.ok()) {
      return At(DescribeNode(graph.modules, node), status);
    }
  }
  return std::move(analyzer).Finish();
}

absl::StatusOr<Program> ProgramOf(const Analysis& analysis) {
  if (!analysis.unsupported.empty()) {
    return Unsupported("cannot run the model; unsupported operators: ",
                       absl::StrJoin(analysis.unsupported, ", "));
  }
  Program program = {.values = analysis.values,
                     .inputs = analysis.graph->inputs};
  for (const Output& output : analysis.graph->outputs) {
    program.outputs.push_back(output.value);
  }
  for (const Layer& layer : analysis.layers) {
    Step& step = program.steps.emplace_back(*layer.step);
    step.layer = static_cast<int>(program.layer_names.size());
    program.layer_names.push_back(layer.name);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] != kNoValue) continue;
      step.outputs[i] = program.AddValue(step.output_types[i]);
    }
  }
  return program;
}

}  // namespace strider::model
