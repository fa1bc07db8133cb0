#include "strider/model/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/table.h"
#include "strider/model/quantize/advice.h"
#include "strider/model/quantize/graph_edits.h"
#include "strider/model/quantize/measure.h"
#include "strider/model/quantize/mixed_precision.h"
#include "strider/model/quantize/search.h"
#include "strider/observers/catalog.h"

namespace strider::model {
namespace {

// Each gives a layer thousands of values, and takes the time of four runs.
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
  if (const double drop = options.max_drop.value_or(0);
      !(drop >= 0) || std::isinf(drop))
    return Invalid("the largest drop is ", drop,
                   " but must be finite and at least 0");
  if (options.metric ? !options.metric->score : options.max_drop.has_value())
    return Invalid("there is no metric to score the models by");
  if (options.target != QuantizeTarget::kStrider &&
      options.target != QuantizeTarget::kOnnxRuntime)
    return Invalid("the target is ", static_cast<int>(options.target),
                   " but must be a QuantizeTarget");
  STRIDER_RETURN_IF_ERROR(
      CheckAtLeast("evaluation_samples", options.evaluation_samples, 1));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("timed_runs", options.timed_runs, 0));
  if (context.device() != Device::Cpu()) {
    return Unsupported("the context is a GPU's, but int8 models run on CPUs");
  }
  return absl::OkStatus();
}

absl::StatusOr<Graph> Prepare(const Graph& graph, const Samples& samples) {
  STRIDER_ASSIGN_OR_RETURN(const Batches batches,
                           Batches::Of(graph, samples, nullptr));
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

absl::StatusOr<Exclusions> Skipped(absl::Span<const Unit> units,
                                   absl::Span<const std::string> patterns) {
  Exclusions excluded(units.size());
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

absl::Status CheckHasProducts(const Network& network,
                              const Exclusions& skipped) {
  for (size_t i = 0; i < skipped.size(); ++i) {
    if (WeightsOf(network.units[i].step) != nullptr && skipped[i].empty())
      return absl::OkStatus();
  }
  const bool skips = std::ranges::count(skipped, "") < std::ssize(skipped);
  return Invalid(
      "there is nothing to quantize: the model has no convolution "
      "or matrix product with constant weights",
      network.analysis.waits() ? " before its sizes depend on the data" : "",
      skips ? " that is not skipped" : "");
}

int64_t ConstantBytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value& value : graph.values) {
    if (value.constant) bytes += value.constant->type.bytes();
  }
  return bytes;
}

void Describe(const Unit& unit, const Choice& choice,
              std::optional<double> damage, QuantizedLayer& layer) {
  layer.name = unit.head().name;
  layer.type = absl::StrJoin(
      unit.layers, "+",
      [](std::string* out, const Layer* part) { *out += part->node->op; });
  layer.quantized = choice.quantized();
  layer.why_float = choice.why_float;
  if (damage) layer.damage_sqnr_db = -10 * std::log10(*damage);
}

}  // namespace

absl::StatusOr<QuantizedModel> QuantizeModel(const Model& model,
                                             Context& context,
                                             const Samples& calibration,
                                             const QuantizeOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckOptions(options, context));
  STRIDER_ASSIGN_OR_RETURN(const Graph graph,
                           Prepare(ModelAccess::GraphOf(model), calibration));
  STRIDER_ASSIGN_OR_RETURN(
      const Batches batches,
      Batches::Of(graph, calibration, options.on_progress));
  STRIDER_ASSIGN_OR_RETURN(
      const Batches all_judged,
      Batches::Of(graph, options.evaluation.value_or(calibration),
                  options.on_progress));
  const Batches judged = all_judged.AtMost(options.evaluation_samples);
  STRIDER_ASSIGN_OR_RETURN(const Analysis analysis,
                           Analyze(graph, batches.shapes()));
  STRIDER_ASSIGN_OR_RETURN(std::vector<Unit> units,
                           FindUnits(analysis, options));
  const Network network = {analysis, std::move(units), options.target};
  STRIDER_ASSIGN_OR_RETURN(Exclusions excluded,
                           Skipped(network.units, options.skip));
  STRIDER_RETURN_IF_ERROR(CheckHasProducts(network, excluded));

  ExcludeSlower(network, excluded);
  const bool for_strider = options.target == QuantizeTarget::kStrider;
  const bool reduce_range = options.reduce_range || !for_strider;
  STRIDER_ASSIGN_OR_RETURN(
      const Recipe recipe,
      Calibrate(context, network, network.Choose(excluded), batches,
                options.observer, reduce_range ? 64 : 127));
  STRIDER_ASSIGN_OR_RETURN(const Trial trial,
                           ChooseLayers(context, recipe, std::move(excluded),
                                        batches, judged, options));

  QdqGraph quantized = WriteQdq(recipe, trial.choices);
  QuantizationReport report = {
      .name = graph.name,
      .float_bytes = ConstantBytes(graph),
      .int8_bytes = ConstantBytes(quantized.graph),
      .observer = Find(kObserverKinds, options.observer)->name,
      .reduce_range = reduce_range,
      .calibration_samples = batches.samples(),
      .evaluation_samples = judged.samples(),
      .target = for_strider ? "strider" : "onnxruntime",
      .scores = trial.scores};
  JudgeOutputs(network, trial.errors, report);
  STRIDER_ASSIGN_OR_RETURN(report.layers,
                           MeasureUnits(context, recipe, trial.choices,
                                        judged.AtMost(kSamplesForLayers)));
  for (size_t i = 0; i < network.units.size(); ++i)
    Describe(network.units[i], trial.choices[i], trial.damages[i],
             report.layers[i]);
  const Choices none(network.units.size(), {"the original"});
  STRIDER_RETURN_IF_ERROR(MeasureSpeed(context, WriteQdq(recipe, none),
                                       quantized, judged, options.timed_runs,
                                       report));
  ExplainChoices(network, trial.choices, report);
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
