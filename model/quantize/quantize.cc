#include "strider/model/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/quantize/graph_edits.h"
#include "strider/model/quantize/measure.h"
#include "strider/observers/catalog.h"
#include "strider/observers/observer.h"

namespace strider::model {
namespace {

using Role = Unit::Role;

// Each gives a layer thousands of values, and takes the time of three runs.
constexpr int64_t kSamplesForLayers = 16;

absl::Status CheckOptions(const QuantizeOptions& options,
                          const Context& context) {
  const KindEntry* observer = Find(kObserverKinds, options.observer);
  if (observer == nullptr || observer->per_channel) {
    return Invalid(
        "the observer is for activations, and must be minmax, "
        "moving_average, histogram or percentile");
  }
  if (!std::isfinite(options.min_sqnr_db.value_or(0))) {
    return Invalid("the least SQNR is ", *options.min_sqnr_db,
                   " but must be finite");
  }
  STRIDER_RETURN_IF_ERROR(
      CheckAtLeast("evaluation_samples", options.evaluation_samples, 1));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("timed_runs", options.timed_runs, 0));
  if (context.device() != Device::Cpu()) {
    return Unsupported("the context is a GPU's, but int8 models run on CPUs");
  }
  return absl::OkStatus();
}

absl::StatusOr<Graph> Prepare(const Graph& graph, const Batches& batches) {
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis,
                           Analyze(graph, batches.shapes()));
  STRIDER_RETURN_IF_ERROR(ProgramOf(analysis).status());
  for (const Node& node : graph.nodes) {
    if (node.op != kQuantize && (absl::StrContains(node.op, "uantize") ||
                                 absl::StrContains(node.op, "QLinear") ||
                                 absl::StrContains(node.op, "Integer"))) {
      return Invalid("the model is quantized already: it has a ", node.op);
    }
  }
  return Standardize(analysis);
}

absl::StatusOr<std::vector<std::string>> Skipped(
    absl::Span<const Unit> units, absl::Span<const std::string> patterns) {
  std::vector<std::string> excluded(units.size());
  for (const std::string& pattern : patterns) {
    bool found = false;
    for (size_t i = 0; i < units.size(); ++i) {
      if (!Matches(pattern, units[i])) continue;
      excluded[i] = "skipped";
      found = true;
    }
    if (!found) {
      return Invalid("the pattern ", Quoted(pattern),
                     " matches no layer, module or operator to skip");
    }
  }
  return excluded;
}

// Sets the scales and the weights of the recipe.
absl::Status Calibrate(Context& context, const Batches& batches,
                       const QuantizeOptions& options, Recipe& recipe) {
  const std::vector<ValueId> sources =
      ScaleSources(recipe.analysis, recipe.units);
  std::vector<ValueId> watched;
  for (const Unit& unit : recipe.units) {
    if (unit.role == Role::kFloatOnly) continue;
    for (const ValueId id : unit.inputs) watched.push_back(sources[id]);
    watched.push_back(sources[unit.output]);
  }
  std::ranges::sort(watched);
  watched.erase(std::unique(watched.begin(), watched.end()), watched.end());
  STRIDER_ASSIGN_OR_RETURN(const Observer fresh,
                           Observer::Create(options.observer));
  std::vector<Observer> observers(watched.size(), fresh);
  STRIDER_ASSIGN_OR_RETURN(
      Probe probe,
      Probe::Create(*recipe.analysis.graph, context, batches, watched));
  STRIDER_RETURN_IF_ERROR(batches.ForEach("calibrating", [&](Inputs inputs) {
    STRIDER_RETURN_IF_ERROR(probe.Run(context, inputs));
    for (size_t i = 0; i < watched.size(); ++i) {
      STRIDER_RETURN_IF_ERROR(
          observers[i].Observe(context, probe.results()[i]));
    }
    return absl::OkStatus();
  }));

  std::vector<QParams> observed(sources.size());
  for (size_t i = 0; i < watched.size(); ++i) {
    observed[watched[i]] = observers[i].CalculateQParams().params[0];
  }
  for (const ValueId id : sources) recipe.activations.push_back(observed[id]);
  for (const Unit& unit : recipe.units) {
    IntegerWeights& weights = recipe.weights.emplace_back();
    if (unit.role != Role::kProduct) continue;
    absl::StatusOr<IntegerWeights> integers =
        QuantizeWeights(context, unit, recipe.activations[unit.inputs[0]].scale,
                        options.reduce_range);
    STRIDER_RETURN_IF_ERROR(
        At("layer " + Quoted(unit.head().name), integers.status()));
    weights = *std::move(integers);
  }
  return absl::OkStatus();
}

// One choice of layers, and how its output fares.
struct Trial {
  std::vector<Choice> choices;
  OutputAccuracy accuracy;
};

absl::StatusOr<Trial> Try(Context& context, const Recipe& recipe,
                          absl::Span<const std::string> excluded,
                          const Batches& batches, const std::string& phase) {
  Trial trial = {Choose(recipe.analysis, recipe.units, excluded)};
  STRIDER_ASSIGN_OR_RETURN(
      trial.accuracy,
      MeasureOutputs(context, *recipe.analysis.graph,
                     Connected(recipe, trial.choices).graph, batches, phase));
  return trial;
}

// Bisects for how many of the worst layers to leave in float. Their number does
// not quite order the results, but the one returned has been seen to pass, and
// one layer fewer to fail.
absl::StatusOr<Trial> MeetBound(Context& context, const Recipe& recipe,
                                const std::vector<std::string>& skipped,
                                const Trial& failed, const Batches& batches,
                                double bound) {
  STRIDER_ASSIGN_OR_RETURN(const std::vector<QuantizedLayer> layers,
                           MeasureUnits(context, recipe, failed.choices,
                                        batches.AtMost(kSamplesForLayers)));
  std::vector<std::pair<double, size_t>> worst;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].own_sqnr_db && recipe.units[i].role != Role::kMovement) {
      worst.emplace_back(*layers[i].own_sqnr_db, i);
    }
  }
  std::ranges::sort(worst);
  const auto without = [&](size_t count) {
    std::vector<std::string> excluded = skipped;
    for (size_t i = 0; i < count; ++i) excluded[worst[i].second] = "min-sqnr";
    return Try(context, recipe, excluded, batches,
               absl::StrCat("trying ", count, " in float"));
  };
  std::optional<Trial> passed;
  size_t too_few = 0;
  size_t enough = worst.size();  // Then it is the float model.
  while (enough - too_few > 1) {
    const size_t count = (too_few + enough) / 2;
    STRIDER_ASSIGN_OR_RETURN(Trial trial, without(count));
    const bool passes = trial.accuracy.sqnr_db >= bound;
    (passes ? enough : too_few) = count;
    if (passes) passed = std::move(trial);
  }
  return passed ? *std::move(passed) : without(enough);
}

int64_t ConstantBytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value& value : graph.values) {
    if (value.constant) bytes += value.constant->type.bytes();
  }
  return bytes;
}

void Describe(const Unit& unit, const Choice& choice, QuantizedLayer& layer) {
  layer.name = unit.head().name;
  layer.type = absl::StrJoin(
      unit.layers, "+",
      [](std::string* out, const Layer* part) { *out += part->node->op; });
  layer.quantized = choice.quantized();
  layer.why_float = choice.why_float;
}

}  // namespace

absl::StatusOr<QuantizedModel> QuantizeModel(const Model& model,
                                             Context& context,
                                             const Samples& calibration,
                                             const QuantizeOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckOptions(options, context));
  const Graph& given = ModelAccess::GraphOf(model);
  STRIDER_ASSIGN_OR_RETURN(
      const Batches batches,
      Batches::Of(given, calibration, options.on_progress));
  STRIDER_ASSIGN_OR_RETURN(const Graph graph, Prepare(given, batches));
  STRIDER_ASSIGN_OR_RETURN(
      const Batches all_judged,
      Batches::Of(graph, options.evaluation.value_or(calibration),
                  options.on_progress));
  const Batches judged = all_judged.AtMost(options.evaluation_samples);
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis,
                           Analyze(graph, batches.shapes()));
  STRIDER_ASSIGN_OR_RETURN(std::vector<Unit> units,
                           FindUnits(analysis, options.separate_add));
  Recipe recipe = {analysis, std::move(units)};
  STRIDER_ASSIGN_OR_RETURN(const std::vector<std::string> skipped,
                           Skipped(recipe.units, options.skip));
  if (std::ranges::none_of(Choose(analysis, recipe.units, skipped),
                           &Choice::quantized)) {
    return Invalid(
        "there is nothing to quantize: the model has no convolution "
        "or matrix product with constant weights",
        analysis.waits() ? " before its sizes depend on the data" : "",
        options.skip.empty() ? "" : " that is not skipped");
  }

  STRIDER_RETURN_IF_ERROR(Calibrate(context, batches, options, recipe));
  STRIDER_ASSIGN_OR_RETURN(
      Trial trial, Try(context, recipe, skipped, judged, "measuring outputs"));
  if (options.min_sqnr_db && trial.accuracy.sqnr_db < *options.min_sqnr_db) {
    STRIDER_ASSIGN_OR_RETURN(trial, MeetBound(context, recipe, skipped, trial,
                                              judged, *options.min_sqnr_db));
  }

  QdqGraph quantized = Connected(recipe, trial.choices);
  QuantizationReport report = {
      .name = graph.name,
      .float_bytes = ConstantBytes(graph),
      .int8_bytes = ConstantBytes(quantized.graph),
      .observer = Find(kObserverKinds, options.observer)->name,
      .reduce_range = options.reduce_range,
      .calibration_samples = batches.samples(),
      .evaluation_samples = judged.samples(),
      .output_sqnr_db = trial.accuracy.sqnr_db,
      .top1_agreement = trial.accuracy.top1_agreement};
  STRIDER_ASSIGN_OR_RETURN(report.layers,
                           MeasureUnits(context, recipe, trial.choices,
                                        judged.AtMost(kSamplesForLayers)));
  for (size_t i = 0; i < recipe.units.size(); ++i) {
    Describe(recipe.units[i], trial.choices[i], report.layers[i]);
  }
  const std::vector<Choice> none(recipe.units.size(), {"the original"});
  STRIDER_RETURN_IF_ERROR(MeasureSpeed(context, Connected(recipe, none),
                                       quantized, judged, options.timed_runs,
                                       report));
  if (std::ranges::none_of(trial.choices, &Choice::quantized)) {
    report.notices.push_back(
        absl::StrCat("Every layer stays in float, to reach ",
                     options.min_sqnr_db.value_or(0), " dB."));
  }
  report.notices.insert(report.notices.end(), graph.notices.begin(),
                        graph.notices.end());
  if (analysis.waits()) {
    report.notices.push_back(
        analysis.DataNotice() +
        " The layers from there on stay in float, and errors and times are "
        "those of the layers before.");
  }
  if (!options.evaluation) {
    report.notices.emplace_back(
        "Errors were measured on the calibration samples, and may be larger "
        "on others.");
  }
  return QuantizedModel{ModelAccess::ModelOf(std::move(quantized.graph)),
                        std::move(report), judged.shapes()};
}

}  // namespace strider::model
