#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/model/quantize/measure.h"
#include "strider/model/quantize/runner.h"
#include "strider/ops/nn/movement.h"

namespace strider::model {
namespace {

struct UnitErrors {
  Sqnr sqnr;
  int64_t clipped = 0;
  int64_t count = 0;  // Of the values that were rounded.
};

// `rounded` is floats, or integers with these parameters and factors.
absl::Status Compare(const ConstTensorView& exact, ConstTensorView rounded,
                     const QParams& params, const Factors& factors,
                     UnitErrors& errors) {
  std::optional<Tensor> turned;
  if (rounded.layout() != exact.layout() && !LayoutsAgree(exact.shape())) {
    STRIDER_ASSIGN_OR_RETURN(turned, Tensor::CopyOf(rounded, exact.layout()));
    rounded = *turned;
  }
  const float* x = exact.data<float>();
  const int64_t count = exact.shape().num_elements();
  UnitErrors sums = errors;  // Which can stay in registers.
  if (const float* y = rounded.data<float>()) {
    for (int64_t i = 0; i < count; ++i) sums.sqnr.Add(x[i], y[i]);
  } else {
    const uint8_t* q = rounded.data<uint8_t>();
    const auto zero = static_cast<float>(params.zero_point);
    ForEachElement(exact, factors.axis, [&](int64_t c, int64_t i) {
      const float step = params.scale / factors[c];
      sums.sqnr.Add(x[i], (q[i] - zero) * step);
      sums.clipped +=
          x[i] < (-0.5F - zero) * step || x[i] > (255.5F - zero) * step;
    });
    sums.count += count;
  }
  errors = sums;
  return absl::OkStatus();
}

// By unit. Absent where there is nothing to compare.
absl::StatusOr<std::vector<std::optional<UnitErrors>>> CompareUnits(
    Context& context, const Recipe& recipe, const Choices& choices,
    Wiring wiring, const Batches& batches) {
  QdqGraph both = WriteQdq(recipe, choices, wiring);
  const std::vector<QParams> params = recipe.ParamsFor(choices);
  std::vector<std::optional<UnitErrors>> errors(choices.size());
  std::vector<Tap> taps;
  for (size_t i = 0; i < choices.size(); ++i) {
    const ValueId id = recipe.network.units[i].output;
    if (id == kNoValue ||
        recipe.network.analysis.values[id].type->dtype != DType::kFloat32)
      continue;
    errors[i].emplace();
    if (both.results[i] == id) continue;
    taps.push_back(
        {{id, both.results[i]}, [&, i, id](absl::Span<const TensorView> views) {
           return Compare(views[0], views[1], params[id], recipe.factors[id],
                          *errors[i]);
         }});
  }
  Runner runner(WithoutOutputs(std::move(both.graph)), context,
                std::move(taps));
  STRIDER_RETURN_IF_ERROR(batches.ForEach(
      "measuring layers", [&](Inputs inputs) { return runner.Run(inputs); }));
  return errors;
}

}  // namespace

absl::StatusOr<OutputErrors> MeasureOutputs(Context& context,
                                            const Graph& original,
                                            const Graph& quantized,
                                            const Batches& batches,
                                            const std::string& phase) {
  Runner exact(original, context);
  Runner rounded(quantized, context);
  OutputErrors errors;
  STRIDER_RETURN_IF_ERROR(batches.ForEach(phase, [&](Inputs inputs) {
    STRIDER_RETURN_IF_ERROR(exact.Run(inputs));
    STRIDER_RETURN_IF_ERROR(rounded.Run(inputs));
    errors.Add(exact.results(), rounded.results());
    return absl::OkStatus();
  }));
  return errors;
}

absl::StatusOr<std::vector<QuantizedLayer>> MeasureUnits(
    Context& context, const Recipe& recipe, const Choices& choices,
    const Batches& batches) {
  STRIDER_ASSIGN_OR_RETURN(
      const auto own,
      CompareUnits(context, recipe, choices, Wiring::kIsolated, batches));
  STRIDER_ASSIGN_OR_RETURN(
      const auto total,
      CompareUnits(context, recipe, choices, Wiring::kBeside, batches));
  std::vector<QuantizedLayer> layers(choices.size());
  for (size_t i = 0; i < choices.size(); ++i) {
    if (!total[i]) continue;
    layers[i].accumulated_sqnr_db = total[i]->sqnr.decibels();
    if (choices[i].quantized()) layers[i].own_sqnr_db = own[i]->sqnr.decibels();
    if (own[i]->count > 0)
      layers[i].clipped = static_cast<double>(own[i]->clipped) / own[i]->count;
  }
  return layers;
}

absl::StatusOr<Damages> MeasureDamages(Context& context, const Recipe& recipe,
                                       const Choices& choices,
                                       const Batches& batches) {
  // The rounding of an output counts against the unit that reads it, since
  // that is the one whose going to float would end it.
  Choices isolated = choices;
  std::vector<int> suspects;
  for (int i = 0; i < std::ssize(choices); ++i) {
    const Unit& unit = recipe.network.units[i];
    isolated[i] = {CanDamage(unit, choices[i]) ? "" : "harmless"};
    if (isolated[i].quantized()) suspects.push_back(i);
  }
  QdqGraph both = WriteQdq(recipe, isolated, Wiring::kIsolated);
  constexpr int kNobody = -1;
  int suspect = kNobody;
  std::vector<Tap> taps;
  taps.reserve(suspects.size());
  for (const int i : suspects) {
    taps.push_back({{recipe.network.units[i].output, both.results[i]},
                    [&, i](absl::Span<const TensorView> views) {
                      return i == suspect
                                 ? nn::Copy(context, views[1], views[0])
                                 : absl::OkStatus();
                    }});
  }
  Runner runner(std::move(both.graph), context, std::move(taps),
                std::move(both.owners));
  std::vector<OutputErrors> errors(choices.size());
  STRIDER_RETURN_IF_ERROR(batches.ForEach("ranking layers", [&](Inputs inputs) {
    STRIDER_RETURN_IF_ERROR(runner.Run(inputs, suspect = kNobody));
    std::vector<Tensor> exact;
    for (const Tensor& result : runner.results()) {
      STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                               Tensor::CopyOf(result, result.layout()));
      exact.push_back(std::move(copy));
    }
    for (const int i : suspects) {
      STRIDER_RETURN_IF_ERROR(runner.Run(inputs, suspect = i));
      errors[i].Add(exact, runner.results());
    }
    return absl::OkStatus();
  }));
  Damages damages(choices.size());
  for (const int i : suspects) damages[i] = errors[i].damage();
  return damages;
}

}  // namespace strider::model
