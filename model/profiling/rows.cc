#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "strider/measure/statistics.h"
#include "strider/model/operators/table.h"
#include "strider/model/profiling/profiling.h"

namespace strider::model {
namespace {

using Layers = std::vector<int>;  // Ascending indices into Analysis::layers.

Measurement Summarize(const Timing& timing, const Usage& usage, int64_t flops) {
  const std::vector<double> ms = timing.Counted(usage.ms);
  const double median = Median(ms);
  return {.lat = median,
          .lat_min = *std::min_element(usage.ms.begin(), usage.ms.end()),
          .lat_q1 = Quantile(ms, 0.25),
          .lat_q3 = Quantile(ms, 0.75),
          .net_lat = median,
          .flops_per_second = median > 0 ? 1000.0 * flops / median : 0,
          .dev_mem_alloc = usage.allocated,
          .dev_mem_delta = usage.allocated - usage.freed};
}

// Those that the node's subgraphs hold themselves.
int64_t ParametersWithin(const Node& node) {
  int64_t count = 0;
  for (const Graph* graph : SubgraphsOf(node)) {
    for (const Value& value : graph->values) {
      if (!value.constant || !LooksLearned(value.constant->type)) continue;
      count += value.constant->type.shape.num_elements();
    }
    for (const Node& inner : graph->nodes) count += ParametersWithin(inner);
  }
  return count;
}

class RowMaker {
 public:
  RowMaker(const Analysis& analysis, const Timing* timing, int depth)
      : analysis_(analysis),
        graph_(*analysis.graph),
        timing_(timing),
        depth_(depth),
        reads_(graph_.values.size()) {
    // Not by nodes: one that only asks for a tensor's shape has been folded.
    for (const Layer& layer : analysis.layers) {
      for (const ValueId id : layer.node->inputs) {
        if (id != kNoValue) ++reads_[id];
      }
    }
    for (const Output& output : graph_.outputs) ++reads_[output.value];
  }

  // Layers, and runs of layers within one module at the depth limit.
  void AddTape() {
    const int count = static_cast<int>(analysis_.layers.size());
    for (int i = 0; i < count;) {
      const int module = AncestorAt(depth_, i);
      if (module < 0) {
        AddLayer(i++);
        continue;
      }
      Layers run;
      while (i < count && AncestorAt(depth_, i) == module) run.push_back(i++);
      rows_.push_back(ModuleRow(module, run));
    }
  }

  // The module, then its contents in the order in which they first run.
  void AddTree(int module, const Layers& layers) {
    rows_.push_back(ModuleRow(module, layers));
    const int depth = graph_.modules[module].depth;
    if (depth == depth_) return;
    if (timing_ != nullptr) {
      rows_.back().measured->net_lat = module == 0 ? TimeOutside(layers) : 0;
    }
    absl::flat_hash_map<int, Layers> by_child;
    for (const int i : layers) by_child[AncestorAt(depth + 1, i)].push_back(i);
    for (const int i : layers) {
      const int child = AncestorAt(depth + 1, i);
      if (child < 0) {
        AddLayer(i);
      } else if (by_child[child].front() == i) {
        AddTree(child, by_child[child]);
      }
    }
  }

  std::vector<Row> Finish() && {
    if (timing_ == nullptr) return std::move(rows_);
    double column = 0;
    for (const Row& row : rows_) column += row.measured->net_lat;
    for (Row& row : rows_) {
      Measurement& measured = *row.measured;
      measured.lat_percent = column > 0 ? measured.net_lat / column * 100 : 0;
    }
    return std::move(rows_);
  }

 private:
  // The module at `depth` that contains the layer, or -1.
  int AncestorAt(int depth, int layer) const {
    int module = analysis_.layers[layer].module;
    if (graph_.modules[module].depth < depth) return -1;
    while (graph_.modules[module].depth > depth) {
      module = graph_.modules[module].parent;
    }
    return module;
  }

  std::optional<Shape> ShapeOf(ValueId id) const {
    const std::optional<TensorType>& type = analysis_.values[id].type;
    return type ? std::optional(type->shape) : std::nullopt;
  }

  // What enters the layers from elsewhere, and what leaves them.
  void SetShapes(const Layers& layers, Row& row) const {
    absl::flat_hash_map<ValueId, int> reads_here;  // Of all values met so far.
    for (const int i : layers) {
      const Node& node = *analysis_.layers[i].node;
      for (const ValueId id : node.inputs) {
        if (id == kNoValue || analysis_.values[id].constant) continue;
        if (!reads_here.contains(id)) row.in_shapes.push_back(ShapeOf(id));
        ++reads_here[id];
      }
      for (const ValueId id : node.outputs) reads_here[id] = 0;
    }
    for (const int i : layers) {
      const std::vector<ValueId>& outputs = analysis_.layers[i].node->outputs;
      for (const ValueId id : outputs) {
        if (id == kNoValue) continue;
        const bool is_dead_end = reads_[id] == 0 && id == outputs[0];
        if (reads_here[id] < reads_[id] || is_dead_end) {
          row.out_shapes.push_back(ShapeOf(id));
        }
      }
    }
  }

  std::vector<ValueId> ParametersOf(const Layer& layer) const {
    const Node& node = *layer.node;
    std::vector<ValueId> weights;
    if (layer.step) weights = QuantizedWeights(node);
    if (!weights.empty()) {
      std::erase_if(weights,
                    [&](ValueId id) { return !analysis_.values[id].constant; });
      return weights;
    }
    const Operator* op = FindOperator(node.op);
    const int learnable = op != nullptr ? op->learnable_inputs : kAny;
    for (const ValueId id :
         absl::MakeConstSpan(node.inputs).subspan(0, learnable)) {
      if (id == kNoValue) continue;
      const auto& parameters = analysis_.values[id].parameters;
      weights.insert(weights.end(), parameters.begin(), parameters.end());
    }
    return weights;
  }

  int64_t CountParameters(const Layers& layers) const {
    int64_t count = 0;
    absl::flat_hash_set<ValueId> counted;
    for (const int i : layers) {
      count += ParametersWithin(*analysis_.layers[i].node);
      for (const ValueId weight : ParametersOf(analysis_.layers[i])) {
        if (!counted.insert(weight).second) continue;
        count += analysis_.values[weight].type->shape.num_elements();
      }
    }
    return count;
  }

  Usage UsageOf(const Layers& layers) const {
    Usage usage = {.ms = std::vector<double>(timing_->whole.ms.size())};
    for (const int i : layers) usage.Add(timing_->layers[i].usage);
    return usage;
  }

  // The median time of a run that none of `layers` accounts for.
  double TimeOutside(const Layers& layers) const {
    Usage rest = UsageOf(layers);
    for (size_t run = 0; run < rest.ms.size(); ++run) {
      rest.ms[run] = std::max(0.0, timing_->whole.ms[run] - rest.ms[run]);
    }
    return Summarize(*timing_, rest, 0).lat;
  }

  Row Sum(const Layers& layers) const {
    Row row = {.params = CountParameters(layers)};
    SetShapes(layers, row);
    for (const int i : layers) {
      const Layer& layer = analysis_.layers[i];
      if (!layer.is_counted()) {
        ++row.unknown_layers;
        continue;
      }
      row.macs += layer.step->cost.macs;
      row.flops += layer.step->cost.flops;
      row.mem_r += layer.bytes_read;
      row.mem_w += layer.bytes_written;
    }
    if (timing_ != nullptr) {
      row.measured = Summarize(*timing_, UsageOf(layers), row.flops);
    }
    return row;
  }

  void AddLayer(int index) {
    const Layer& layer = analysis_.layers[index];
    Row& row = rows_.emplace_back(Sum({index}));
    row.name = layer.name;
    row.type = layer.node->op;
    row.unknown_params = FindOperator(row.type) == nullptr;
    row.depth = graph_.modules[layer.module].depth + 1;
    if (timing_ == nullptr) return;
    row.measured->fused_into = timing_->layers[index].fused_into;
    row.measured->backend = timing_->layers[index].backend;
    row.measured->kernel = timing_->layers[index].kernel;
  }

  Row ModuleRow(int index, const Layers& layers) const {
    const Module& module = graph_.modules[index];
    Row row = Sum(layers);
    row.name = index == 0 ? graph_.name : graph_.modules.Path(index);
    row.type = module.type.empty() ? "Module" : module.type;
    row.depth = module.depth;
    row.is_module = true;
    if (index != 0) return row;
    row.in_shapes.clear();
    row.out_shapes.clear();
    for (const ValueId id : graph_.inputs) row.in_shapes.push_back(ShapeOf(id));
    for (const Output& output : graph_.outputs) {
      row.out_shapes.push_back(ShapeOf(output.value));
    }
    if (timing_ != nullptr) {
      row.measured = Summarize(*timing_, timing_->whole, row.flops);
    }
    return row;
  }

  const Analysis& analysis_;
  const Graph& graph_;
  const Timing* timing_;
  const int depth_;
  std::vector<int> reads_;  // By value: by layers, and as an output.
  std::vector<Row> rows_;
};

}  // namespace

std::vector<Row> MakeRows(const Analysis& analysis, const Timing* timing,
                          View view, std::optional<int> depth) {
  const int limit = view == View::kNode ? 0 : depth.value_or(kAny);
  RowMaker maker(analysis, timing, limit);
  if (view == View::kTape && limit > 0) {
    maker.AddTape();
  } else {
    Layers all(analysis.layers.size());
    std::iota(all.begin(), all.end(), 0);
    maker.AddTree(0, all);
  }
  return std::move(maker).Finish();
}

}  // namespace strider::model
