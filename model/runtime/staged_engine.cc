#include "strider/model/runtime/staged_engine.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/graph/errors.h"
#include "strider/model/runtime/open_ended.h"
#include "strider/profiler/scope.h"

namespace strider::model {
namespace {

using When = Layer::When;

// Each stage holds an analysis of the whole graph.
constexpr size_t kMostStages = 256;

std::string_view BytesIn(const ConstTensorView& view) {
  return {static_cast<const char*>(view.raw_data()),
          static_cast<size_t>(BytesOf(view))};
}

void AddTo(Cost& sum, const Cost& cost) {
  AddSaturating(sum.macs, cost.macs);
  AddSaturating(sum.flops, cost.flops);
}

}  // namespace

// What the stages of one run hand on.
class StagedEngine::Tensors {
 public:
  const std::map<ValueId, ConstTensorView>& views() const { return views_; }

  void Borrow(ValueId id, const ConstTensorView& view) {
    views_.insert_or_assign(id, view);
  }
  void Keep(ValueId id, Tensor tensor) {
    Borrow(id, tensor);
    owned_.insert_or_assign(id, std::move(tensor));
  }

  // Frees those that no later stage reads.
  void Prune(const Analysis& analysis) {
    std::set<ValueId> needed;
    for (const Output& output : analysis.graph->outputs)
      needed.insert(output.value);
    for (const Layer& layer : analysis.layers) {
      if (layer.when != When::kLater) continue;
      needed.insert(layer.node->inputs.begin(), layer.node->inputs.end());
    }
    const auto is_idle = [&](const auto& entry) {
      return !needed.contains(entry.first);
    };
    std::erase_if(views_, is_idle);
    std::erase_if(owned_, is_idle);
  }

  std::map<ValueId, TensorType> Types() const {
    std::map<ValueId, TensorType> types;
    for (const auto& [id, view] : views_)
      types[id] = {view.dtype(), view.shape()};
    return types;
  }

  bool Suit(const Stage& stage) const {
    return Types() == stage.types &&
           std::ranges::all_of(stage.settings, [&](const auto& setting) {
             return BytesIn(views_.at(setting.first)) == setting.second;
           });
  }

 private:
  std::map<ValueId, ConstTensorView> views_;
  std::map<ValueId, Tensor> owned_;
};

absl::Status StagedEngine::Plan(const Context& context, size_t index,
                                const Tensors& tensors) {
  if (index == kMostStages) {
    return Unsupported("sizes depend on the data more than ", kMostStages,
                       " times in a row");
  }
  stages_.resize(index);
  Stage stage = {.types = tensors.Types()};
  Given given;
  for (const auto& entry : tensors.views()) {
    const auto& [id, view] = entry;
    // Only lists are ever asked for, which lie alike in both layouts.
    const auto reveal = [&entry, &stage](const TensorView& to) {
      const std::string& bytes = stage.settings[entry.first] =
          BytesIn(entry.second);
      std::memcpy(to.raw_data(), bytes.data(), bytes.size());
      return absl::OkStatus();
    };
    const TensorType& type = stage.types[id];
    given.emplace_back(
        id, ValueInfo{.type = type, .known = MakeConstant({type, reveal})});
  }
  for (size_t i = 0; index == 0 && i < options_.fixed.size(); ++i) {
    if (const ConstantPtr& constant = options_.fixed[i]) {
      ValueInfo& info =
          given.emplace_back(graph_.inputs[i], ValueInfo::Of(constant)).second;
      if (LooksLearned(constant->type)) info.parameters = {graph_.inputs[i]};
    }
  }
  STRIDER_ASSIGN_OR_RETURN(
      stage.analysis, index == 0
                          ? AnalyzeFirstStage(graph_, given)
                          : AnalyzeNextStage(stages_.back().analysis, given));
  const Analysis& analysis = stage.analysis;
  STRIDER_ASSIGN_OR_RETURN(stage.engine,
                           Engine::Create(analysis, context, options_.layout,
                                          options_.fuse, options_.precision));
  for (int i = 0; i < std::ssize(analysis.layers); ++i) {
    const Layer& layer = analysis.layers[i];
    if (layer.when != When::kNow || layer.is_counted()) continue;
    OpenEnded& open = stage.open_ended.emplace_back(OpenEnded{i});
    for (const Graph* subgraph : SubgraphsOf(*layer.step)) {
      // Weights from outside stay constants, and so are packed once.
      Options options = {.fuse = options_.fuse,
                         .precision = options_.precision};
      options.fixed.resize(subgraph->inputs.size() - layer.node->captures);
      for (const ValueId id :
           absl::MakeConstSpan(layer.node->inputs).last(layer.node->captures)) {
        options.fixed.push_back(analysis.values[id].constant);
      }
      open.subgraphs.push_back(
          std::make_unique<StagedEngine>(*subgraph, options));
    }
  }
  stages_.push_back(std::move(stage));
  return absl::OkStatus();
}

absl::Status StagedEngine::RunOpenEnded(Context& context,
                                        const Analysis& analysis,
                                        OpenEnded& open,
                                        Tensors& tensors) const {
  const Layer& layer = analysis.layers[open.layer];
  const profiler::Scope scope(layer.name);
  const std::vector<ValueId>& ids = layer.step->inputs;
  std::vector<Tensor> copies;
  std::vector<ConstTensorView> inputs;
  std::vector<ConstTensorView> captures;
  for (size_t i = 0; i < ids.size(); ++i) {
    const bool is_capture = i + layer.node->captures >= ids.size();
    const ConstantPtr& constant = analysis.values[ids[i]].constant;
    if (constant && is_capture) continue;
    std::vector<ConstTensorView>& list = is_capture ? captures : inputs;
    if (!constant &&
        tensors.views().at(ids[i]).layout() == Layout::kContiguous) {
      list.push_back(tensors.views().at(ids[i]));
      continue;
    }
    STRIDER_ASSIGN_OR_RETURN(
        Tensor copy, constant ? constant->Load()
                              : Tensor::CopyOf(tensors.views().at(ids[i]),
                                               Layout::kContiguous));
    list.emplace_back(copies.emplace_back(std::move(copy)));
  }
  open.cost = {};
  const auto run_subgraph = [&](int which, std::vector<ConstTensorView> given) {
    given.insert(given.end(), captures.begin(), captures.end());
    StagedEngine& engine = *open.subgraphs[which];
    absl::StatusOr<std::vector<Tensor>> results = engine.Run(context, given);
    if (results.ok()) AddTo(open.cost, engine.TotalCost());
    return results;
  };
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                           RunOpenEndedStep(*layer.step, inputs, run_subgraph));
  if (results.size() < layer.node->outputs.size())
    return Invalid("has too many outputs");
  open.output_types.clear();
  for (size_t i = 0; i < layer.node->outputs.size(); ++i) {
    Tensor& result = results[i];
    open.output_types.push_back({result.dtype(), result.shape()});
    if (layer.node->outputs[i] == kNoValue) continue;
    if (result.layout() != options_.layout) {
      STRIDER_ASSIGN_OR_RETURN(result, Tensor::CopyOf(result, options_.layout));
    }
    tensors.Keep(layer.node->outputs[i], std::move(result));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> StagedEngine::Run(
    Context& context, absl::Span<const ConstTensorView> inputs,
    std::vector<double>* step_ms) {
  Tensors tensors;
  for (size_t i = 0, next = 0; i < graph_.inputs.size(); ++i) {
    if (i < options_.fixed.size() && options_.fixed[i]) continue;
    tensors.Borrow(graph_.inputs[i], inputs[next++]);
  }
  for (size_t index = 0;; ++index) {
    if (index == stages_.size() || !tensors.Suit(stages_[index])) {
      STRIDER_RETURN_IF_ERROR(Plan(context, index, tensors));
    }
    Stage& stage = stages_[index];
    const Analysis& analysis = stage.analysis;
    const Program& program = stage.engine->plan().program;
    std::vector<ConstTensorView> in;
    in.reserve(analysis.inputs.size());
    for (const ValueId id : analysis.inputs)
      in.push_back(tensors.views().at(id));
    STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                             stage.engine->Allocate(program.outputs));
    std::vector<double> ms(step_ms != nullptr ? program.steps.size() : 0);
    STRIDER_RETURN_IF_ERROR(stage.engine->Run(
        context, in, std::vector<TensorView>(results.begin(), results.end()),
        absl::MakeSpan(ms)));
    if (step_ms != nullptr)
      step_ms->insert(step_ms->end(), ms.begin(), ms.end());
    if (!analysis.waits()) return results;

    for (size_t i = 0; i < results.size(); ++i) {
      if (analysis.values[analysis.results[i]].constant) continue;
      tensors.Keep(analysis.results[i], std::move(results[i]));
    }
    for (OpenEnded& open : stage.open_ended) {
      const Stopwatch watch;
      STRIDER_RETURN_IF_ERROR(
          At("layer " + Quoted(analysis.layers[open.layer].name),
             RunOpenEnded(context, analysis, open, tensors)));
      if (step_ms != nullptr) step_ms->push_back(1000 * watch.seconds());
    }
    tensors.Prune(analysis);
  }
}

Analysis StagedEngine::Resolved() const {
  Analysis analysis = stages_.back().analysis;
  for (const Stage& stage : stages_) {
    for (const OpenEnded& open : stage.open_ended) {
      Layer& layer = analysis.layers[open.layer];
      layer.step->output_types = open.output_types;
      layer.step->cost = open.cost;
      for (const ValueId id : layer.step->inputs) {
        layer.bytes_read += analysis.values[id].type->bytes();
      }
      for (size_t i = 0; i < open.output_types.size(); ++i) {
        layer.bytes_written += open.output_types[i].bytes();
        const ValueId id = layer.node->outputs[i];
        if (id != kNoValue) analysis.values[id].type = open.output_types[i];
      }
    }
  }
  return analysis;
}

Cost StagedEngine::TotalCost() const {
  Cost total;
  for (const Layer& layer : stages_.back().analysis.layers) {
    AddTo(total, layer.step->cost);
  }
  for (const Stage& stage : stages_) {
    for (const OpenEnded& open : stage.open_ended) AddTo(total, open.cost);
  }
  return total;
}

}  // namespace strider::model
