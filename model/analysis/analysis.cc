#include "strider/model/analysis/analysis.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/constant_folding.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

using When = Layer::When;

std::string WithReason(const Node& node, absl::string_view reason) {
  return Printable(node.op) +
         (reason.empty() ? "" : absl::StrCat(" (", reason, ")"));
}

// Adds what is known to be lacking without any shapes, and says if there was
// any.
bool AddLacking(const Node& node, std::set<std::string>& lacking) {
  const bool known = FindOperator(node.op) != nullptr;
  if (known && node.unsupported.empty()) return false;
  lacking.insert(WithReason(node, known ? node.unsupported : ""));
  return true;
}

// The same for all that is in its subgraphs.
bool AddLackingWithin(const Node& node, std::set<std::string>& lacking) {
  bool any = false;
  for (const Graph* graph : SubgraphsOf(node)) {
    for (const Node& inner : graph->nodes) {
      any |= AddLacking(inner, lacking);
      any |= AddLackingWithin(inner, lacking);
    }
  }
  return any;
}

template <typename Names>
absl::Status RefuseAny(const Names& unsupported) {
  if (unsupported.empty()) return absl::OkStatus();
  return Unsupported("cannot run the model; unsupported operators: ",
                     absl::StrJoin(unsupported, ", "));
}

// Binds the layers of one stage.
class Analyzer {
 public:
  Analyzer(Analysis& analysis, const Given& given, InputTypes inputs = {})
      : analysis_(analysis),
        graph_(*analysis.graph),
        values_(analysis.values),
        inputs_(std::move(inputs)),
        reads_(CountReads(graph_)),
        is_late_(reads_.size()) {
    analysis.inputs.clear();
    for (const auto& [id, info] : given) {
      values_[id] = info;
      if (!info.constant) analysis.inputs.push_back(id);
    }
  }

  // Whether the layer is left, or has become constants.
  absl::StatusOr<bool> Add(Layer& layer) {
    const Node& node = *layer.node;
    // What a file declares lets a layer that waits be counted, but may be
    // wrong.
    const bool waits = std::ranges::any_of(node.inputs, [&](ValueId id) {
      return id != kNoValue && is_late_[id];
    });
    const absl::StatusOr<bool> folded = TryToBind(layer);
    if (!folded.ok()) layer.step.reset();
    const bool wants_values = absl::IsUnavailable(folded.status());
    if (!waits && !wants_values) {
      if (absl::IsUnimplemented(folded.status())) {
        unsupported_.insert(WithReason(node, folded.status().message()));
      } else if (!folded.ok()) {
        return At(DescribeNode(graph_.modules, node), folded.status());
      }
    }
    layer.when = waits || wants_values ? When::kLater : When::kNow;
    const bool open_ended = layer.step && layer.step->is_open_ended();
    if (!waits && (wants_values || open_ended)) {
      data_dependent_.insert(WithReason(node, folded.status().message()));
    }
    for (const ValueId id : node.outputs) {
      if (id == kNoValue) continue;
      is_late_[id] = open_ended || layer.when == When::kLater;
      if (!layer.is_counted() && graph_.values[id].declared) {
        values_[id].type = inputs_.Resolve(*graph_.values[id].declared);
      }
    }
    return waits || !folded.value_or(false);
  }

  void Finish() {
    analysis_.unsupported.assign(unsupported_.begin(), unsupported_.end());
    analysis_.data_dependent.assign(data_dependent_.begin(),
                                    data_dependent_.end());
    for (const ValueId id : analysis_.inputs) values_[id].known = nullptr;
    ListResults();
  }

 private:
  // Leaves the layer without a step if its operator or an input is unknown.
  absl::StatusOr<bool> TryToBind(Layer& layer) {
    const Node& node = *layer.node;
    layer.step.reset();
    const bool has_types = std::ranges::all_of(node.inputs, [&](ValueId id) {
      return id == kNoValue || values_[id].type;
    });
    if (AddLacking(node, unsupported_) || !has_types) {
      AddLackingWithin(node, unsupported_);
      return false;
    }
    absl::StatusOr<Step> step = Bind(node, values_);
    // A branch that is known not to be taken may hold anything.
    if ((!step.ok() || step->is_open_ended()) &&
        AddLackingWithin(node, unsupported_)) {
      return false;
    }
    STRIDER_ASSIGN_OR_RETURN(layer.step, std::move(step));
    if (layer.step->is_open_ended()) return false;
    for (size_t i = layer.step->outputs.size(); i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue && reads_[node.outputs[i]] > 0) {
        return Unsupported("output ", i + 1);
      }
    }
    STRIDER_ASSIGN_OR_RETURN(const bool folded,
                             DefineOutputs(node, *layer.step, values_));
    if (folded) {
      layer.step->cost = {};
      layer.bytes_read = layer.bytes_written = 0;
    } else {
      STRIDER_RETURN_IF_ERROR(Count(layer));
    }
    return folded;
  }

  // Sets the layer's bytes, and keeps the sum of all counts in range.
  absl::Status Count(Layer& layer) {
    bool overflow = false;
    const auto add = [&](int64_t& sum, int64_t amount) {
      overflow = __builtin_add_overflow(sum, amount, &sum) || overflow;
    };
    layer.bytes_read = layer.bytes_written = 0;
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

  void ListResults() {
    std::vector<ValueId>& results = analysis_.results;
    results.clear();
    for (const Output& output : graph_.outputs) {
      if (!is_late_[output.value]) results.push_back(output.value);
    }
    absl::flat_hash_set<ValueId> at_hand(results.begin(), results.end());
    at_hand.insert(analysis_.inputs.begin(), analysis_.inputs.end());
    for (const Layer& layer : analysis_.layers) {
      const bool open_ended =
          layer.when == When::kNow && layer.step && layer.step->is_open_ended();
      if (layer.when != When::kLater && !open_ended) continue;
      for (const ValueId id : layer.node->inputs) {
        if (id != kNoValue && !is_late_[id] && !values_[id].constant &&
            at_hand.insert(id).second) {
          results.push_back(id);
        }
      }
    }
  }

  Analysis& analysis_;
  const Graph& graph_;
  std::vector<ValueInfo>& values_;
  const InputTypes inputs_;
  const std::vector<int> reads_;
  std::vector<bool> is_late_;  // By value: whether only a later stage has it.
  std::set<std::string> unsupported_;
  std::set<std::string> data_dependent_;
  int64_t all_counts_ = 1;  // So that a count that has saturated overflows.
};

absl::StatusOr<Analysis> AnalyzeFrom(const Graph& graph, const Given& given,
                                     const InputTypes& inputs) {
  Analysis analysis = {.graph = &graph,
                       .values = std::vector<ValueInfo>(graph.values.size()),
                       .notices = graph.notices};
  analysis.notices.insert(analysis.notices.end(), inputs.notices.begin(),
                          inputs.notices.end());
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const ConstantPtr& constant = graph.values[id].constant;
    if (!constant) continue;
    analysis.values[id] = ValueInfo::Of(constant);
    if (LooksLearned(constant->type)) analysis.values[id].parameters = {id};
  }
  Analyzer analyzer(analysis, given, inputs);
  for (const Node& node : graph.nodes) {
    Layer layer = {.node = &node};
    STRIDER_ASSIGN_OR_RETURN(const bool is_left, analyzer.Add(layer));
    if (is_left) analysis.layers.push_back(std::move(layer));
  }
  analyzer.Finish();
  NameLayers(graph, analysis.layers);
  return analysis;
}

}  // namespace

std::string Analysis::DataNotice() const {
  return absl::StrCat("Sizes depend on the data at: ",
                      absl::StrJoin(data_dependent, ", "), ".");
}

absl::StatusOr<Analysis> Analyze(const Graph& graph,
                                 absl::Span<const Shape> input_shapes) {
  STRIDER_ASSIGN_OR_RETURN(const InputTypes inputs,
                           InputTypes::Choose(graph, input_shapes));
  Given given;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    given.emplace_back(graph.inputs[i], ValueInfo{.type = inputs.types[i]});
  }
  return AnalyzeFrom(graph, given, inputs);
}

absl::StatusOr<Analysis> AnalyzeFirstStage(const Graph& graph,
                                           const Given& given) {
  return AnalyzeFrom(graph, given, {});
}

absl::StatusOr<Analysis> AnalyzeNextStage(Analysis previous,
                                          const Given& given) {
  Analyzer analyzer(previous, given);
  for (Layer& layer : previous.layers) {
    if (std::exchange(layer.when, When::kPast) != When::kLater) continue;
    for (const ValueId id : layer.node->outputs) {
      if (id != kNoValue) previous.values[id] = {};
    }
    STRIDER_ASSIGN_OR_RETURN(const bool is_left, analyzer.Add(layer));
    if (!is_left) layer.when = When::kPast;
  }
  analyzer.Finish();
  return previous;
}

absl::Status CheckRunnable(const Graph& graph) {
  std::set<std::string> lacking;
  for (const Node& node : graph.nodes) AddLacking(node, lacking);
  if (lacking.empty()) return absl::OkStatus();
  // So that nobody mends those only to be refused again.
  for (const Node& node : graph.nodes) AddLackingWithin(node, lacking);
  return RefuseAny(lacking);
}

absl::StatusOr<Program> ProgramOf(const Analysis& analysis) {
  STRIDER_RETURN_IF_ERROR(RefuseAny(analysis.unsupported));
  Program program = {.values = analysis.values,
                     .inputs = analysis.inputs,
                     .outputs = analysis.results};
  for (const Layer& layer : analysis.layers) {
    program.layer_names.push_back(layer.name);
    if (layer.when != When::kNow || !layer.is_counted()) continue;
    Step& step = program.steps.emplace_back(*layer.step);
    step.layer = static_cast<int>(program.layer_names.size() - 1);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] != kNoValue) continue;
      step.outputs[i] = program.AddValue(step.output_types[i]);
    }
  }
  return program;
}

}  // namespace strider::model
