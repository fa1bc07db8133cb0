#include "strider/model/runtime/staged_engine.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"
#include "strider/model/runtime/open_ended.h"
#include "strider/profiler/scope.h"

namespace strider::model {
namespace {

using When = Layer::When;

// Each stage holds an analysis of the whole graph.
constexpr size_t kMostStages = 256;

// Returns the results, unless there are `outputs` to fill.
absl::StatusOr<std::vector<Tensor>> RunStage(
    Context& context, Frame& frame, const std::shared_ptr<const Stage>& stage,
    absl::Span<const ConstTensorView> inputs,
    std::optional<absl::Span<const TensorView>> outputs, RunRecord* record) {
  const Engine& engine = *stage->engine;
  const Program& program = engine.plan().program;
  std::vector<Tensor> results;
  if (!outputs) {
    STRIDER_ASSIGN_OR_RETURN(results, engine.Allocate(program.outputs));
  }
  const std::vector<TensorView> views(results.begin(), results.end());
  absl::Span<double> step_ms;
  if (record != nullptr) {
    record->parts.push_back({stage});
    record->step_ms.resize(record->step_ms.size() + program.steps.size());
    step_ms = absl::MakeSpan(record->step_ms).last(program.steps.size());
  }
  STRIDER_RETURN_IF_ERROR(
      engine.Run(context, frame, inputs, outputs.value_or(views), step_ms));
  return results;
}

}  // namespace

// What the stages of one run hand on.
class StagedEngine::Tensors {
 public:
  const ConstTensorView& operator[](ValueId id) const { return views_.at(id); }

  void Borrow(ValueId id, const ConstTensorView& view) {
    views_.insert_or_assign(id, view);
  }
  void Keep(ValueId id, Tensor tensor) {
    Borrow(id, tensor);
    owned_.insert_or_assign(id, std::move(tensor));
  }

  // Frees those that no later stage reads, and lists the others.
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
    ids.clear();
    views.clear();
    for (const auto& [id, view] : views_) {
      ids.push_back(id);
      views.push_back(view);
    }
  }

  std::vector<ValueId> ids;
  std::vector<ConstTensorView> views;

 private:
  std::map<ValueId, ConstTensorView> views_;
  std::map<ValueId, Tensor> owned_;
};

StagedEngine::StagedEngine(const Graph& graph, Options options)
    : graph_(graph), options_(std::move(options)), stages_(options_.max_plans) {
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!options_.fixed || !(*options_.fixed)[i])
      inputs_.push_back(graph.inputs[i]);
  }
}

absl::StatusOr<Analysis> StagedEngine::Analyze(
    absl::Span<const ValueId> ids, absl::Span<const ConstTensorView> views,
    const Stage* previous, Stage& stage) const {
  Given given;
  for (size_t i = 0; i < views.size(); ++i) {
    // Only lists are ever asked for, which lie alike in both layouts.
    const auto reveal = [&view = views[i], &stage, i](const TensorView& to) {
      stage.Require(i, view);
      std::memcpy(to.raw_data(), view.raw_data(), BytesOf(view));
      return absl::OkStatus();
    };
    const TensorType& type = stage.types[i];
    given.emplace_back(
        ids[i], ValueInfo{.type = type, .known = MakeConstant({type, reveal})});
  }
  if (previous != nullptr) return AnalyzeNextStage(previous->analysis, given);
  for (size_t i = 0; options_.fixed && i < options_.fixed->size(); ++i) {
    if (const ConstantPtr& constant = (*options_.fixed)[i]) {
      ValueInfo& info =
          given.emplace_back(graph_.inputs[i], ValueInfo::Of(constant)).second;
      if (LooksLearned(constant->type)) info.parameters = {graph_.inputs[i]};
    }
  }
  return AnalyzeFirstStage(graph_, given);
}

void StagedEngine::AddOpenEnded(Stage& stage) const {
  const Analysis& analysis = stage.analysis;
  for (int i = 0; i < std::ssize(analysis.layers); ++i) {
    const Layer& layer = analysis.layers[i];
    if (layer.when != When::kNow || layer.is_counted()) continue;
    Stage::OpenEnded& open = stage.open_ended.emplace_back(Stage::OpenEnded{i});
    for (const Graph* subgraph : SubgraphsOf(*layer.step)) {
      // Weights from outside stay constants, and so are packed once.
      std::vector<ConstantPtr> fixed(subgraph->inputs.size() -
                                     layer.node->captures);
      for (const ValueId id :
           absl::MakeConstSpan(layer.node->inputs).last(layer.node->captures)) {
        fixed.push_back(analysis.values[id].constant);
      }
      Options options = {options_.engine, /*max_plans=*/1, options_.records,
                         std::move(fixed)};
      options.engine.layout = Layout::kContiguous;
      options.engine.prepack |= layer.step->As<op::Loop>() != nullptr;
      open.subgraphs.push_back(
          std::make_shared<const StagedEngine>(*subgraph, std::move(options)));
    }
  }
}

absl::StatusOr<std::shared_ptr<const Stage>> StagedEngine::StageFor(
    const Context& context, const Stage* previous,
    absl::Span<const ValueId> ids,
    absl::Span<const ConstTensorView> views) const {
  if (auto known = stages_.Find(previous, views)) return known;
  if (previous == nullptr && !options_.fixed)
    STRIDER_RETURN_IF_ERROR(CheckInputs(graph_, views));
  auto stage = std::make_shared<Stage>(previous, views);
  if (stage->depth == kMostStages) {
    return Unsupported("sizes depend on the data more than ", kMostStages,
                       " times in a row");
  }
  STRIDER_ASSIGN_OR_RETURN(stage->analysis,
                           Analyze(ids, views, previous, *stage));
  EngineOptions options = options_.engine;
  options.input_layouts = stage->layouts;
  STRIDER_ASSIGN_OR_RETURN(stage->engine,
                           Engine::Create(stage->analysis, context, options));
  AddOpenEnded(*stage);
  if (!stage->analysis.waits() && !options_.records) stage->analysis = {};
  return stages_.Add(previous, views, std::move(stage));
}

absl::Status StagedEngine::RunOpenEnded(Context& context, Frame& frame,
                                        const Stage& stage,
                                        const Stage::OpenEnded& open,
                                        Tensors& tensors,
                                        RunRecord::OpenEnded* record) const {
  const Layer& layer = stage.analysis.layers[open.layer];
  const profiler::Scope scope(layer.name);
  const std::vector<ValueId>& ids = layer.step->inputs;
  std::vector<Tensor> copies;
  std::vector<ConstTensorView> inputs;
  std::vector<ConstTensorView> captures;
  for (size_t i = 0; i < ids.size(); ++i) {
    const bool is_capture = i + layer.node->captures >= ids.size();
    const ConstantPtr& constant = stage.analysis.values[ids[i]].constant;
    if (constant && is_capture) continue;
    std::vector<ConstTensorView>& list = is_capture ? captures : inputs;
    if (!constant && tensors[ids[i]].layout() == Layout::kContiguous) {
      list.push_back(tensors[ids[i]]);
      continue;
    }
    STRIDER_ASSIGN_OR_RETURN(
        Tensor copy,
        constant ? constant->Load()
                 : Tensor::CopyOf(tensors[ids[i]], Layout::kContiguous));
    list.emplace_back(copies.emplace_back(std::move(copy)));
  }
  const auto run_subgraph = [&](int which, std::vector<ConstTensorView> given) {
    given.insert(given.end(), captures.begin(), captures.end());
    RunRecord inner;
    absl::StatusOr<std::vector<Tensor>> results =
        open.subgraphs[which]->Run(context, frame, given, std::nullopt,
                                   record != nullptr ? &inner : nullptr);
    if (results.ok() && record != nullptr) inner.AddCostTo(record->cost);
    return results;
  };
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                           RunOpenEndedStep(*layer.step, inputs, run_subgraph));
  if (results.size() < layer.node->outputs.size())
    return Invalid("has too many outputs");
  for (size_t i = 0; i < layer.node->outputs.size(); ++i) {
    Tensor& result = results[i];
    if (record != nullptr)
      record->output_types.push_back({result.dtype(), result.shape()});
    if (layer.node->outputs[i] != kNoValue)
      tensors.Keep(layer.node->outputs[i], std::move(result));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> StagedEngine::Run(
    Context& context, Frame& frame, absl::Span<const ConstTensorView> inputs,
    std::optional<absl::Span<const TensorView>> outputs,
    RunRecord* record) const {
  for (const ConstTensorView& input : inputs)
    STRIDER_RETURN_IF_ERROR(CheckView("input", input));
  STRIDER_ASSIGN_OR_RETURN(std::shared_ptr<const Stage> stage,
                           StageFor(context, nullptr, inputs_, inputs));
  Tensors tensors;
  for (size_t i = 0; stage->analysis.waits() && i < inputs.size(); ++i)
    tensors.Borrow(inputs_[i], inputs[i]);
  while (stage->analysis.waits()) {
    const Analysis& analysis = stage->analysis;
    STRIDER_ASSIGN_OR_RETURN(
        std::vector<Tensor> results,
        RunStage(context, frame, stage, inputs, std::nullopt, record));
    for (size_t i = 0; i < results.size(); ++i) {
      if (analysis.values[analysis.results[i]].constant) continue;
      tensors.Keep(analysis.results[i], std::move(results[i]));
    }
    for (const Stage::OpenEnded& open : stage->open_ended) {
      const Stopwatch watch;
      RunRecord::OpenEnded done = {open.layer};
      STRIDER_RETURN_IF_ERROR(
          At("layer " + Quoted(analysis.layers[open.layer].name),
             RunOpenEnded(context, frame, *stage, open, tensors,
                          record != nullptr ? &done : nullptr)));
      if (record == nullptr) continue;
      record->step_ms.push_back(1000 * watch.seconds());
      record->parts.back().open_ended.push_back(std::move(done));
    }
    tensors.Prune(analysis);
    inputs = tensors.views;
    STRIDER_ASSIGN_OR_RETURN(
        stage, StageFor(context, stage.get(), tensors.ids, inputs));
  }
  return RunStage(context, frame, stage, inputs, outputs, record);
}

}  // namespace strider::model
