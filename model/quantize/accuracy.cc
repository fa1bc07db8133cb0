#include <algorithm>
#include <cmath>
#include <limits>

#include "strider/core/status_macros.h"
#include "strider/model/quantize/measure.h"

namespace strider::model {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Sqnr {
 public:
  // Tensors that are not of floats add nothing.
  void Add(const Tensor& exact, const Tensor& rounded) {
    const float* other = rounded.data<float>();
    for (const double value : exact.elements<float>()) {
      const double error = value - *other++;
      if (!std::isfinite(value)) continue;
      signal_ += value * value;
      noise_ += error * error;
    }
  }

  double decibels() const {
    if (noise_ == 0) return kInfinity;
    return std::isnan(noise_) ? -kInfinity : 10 * std::log10(signal_ / noise_);
  }

 private:
  double signal_ = 0;
  double noise_ = 0;
};

struct Share {
  std::optional<double> value() const {
    if (all == 0) return std::nullopt;
    return static_cast<double>(some) / static_cast<double>(all);
  }

  int64_t some = 0;
  int64_t all = 0;
};

// Of scores that are {samples, classes}, with any further axes of 1.
void CountAgreement(const Tensor& exact, const Tensor& rounded, Share& share) {
  const Shape& shape = exact.shape();
  if (exact.dtype() != DType::kFloat32 || shape.rank() < 2 || shape[1] < 2 ||
      shape.num_elements() != shape[0] * shape[1]) {
    return;
  }
  for (int64_t row = 0; row < shape[0]; ++row) {
    const auto best = [&](const Tensor& scores) {
      const float* first = scores.data<float>() + row * shape[1];
      return std::max_element(first, first + shape[1]) - first;
    };
    share.some += best(exact) == best(rounded) ? 1 : 0;
    ++share.all;
  }
}

void CountClipped(const Tensor& exact, const QParams& params, Share& share) {
  const auto zero = static_cast<float>(params.zero_point);
  const float low = (-0.5F - zero) * params.scale;
  const float high = (255.5F - zero) * params.scale;
  share.some += std::ranges::count_if(
      exact.elements<float>(), [=](float x) { return x < low || x > high; });
  share.all += exact.shape().num_elements();
}

}  // namespace

absl::StatusOr<OutputAccuracy> MeasureOutputs(Context& context,
                                              const Graph& original,
                                              const Graph& quantized,
                                              const Batches& batches,
                                              const std::string& phase) {
  STRIDER_ASSIGN_OR_RETURN(Probe exact,
                           Probe::Create(original, context, batches));
  STRIDER_ASSIGN_OR_RETURN(Probe rounded,
                           Probe::Create(quantized, context, batches));
  std::vector<Sqnr> outputs(exact.results().size());
  Share agreement;
  STRIDER_RETURN_IF_ERROR(batches.ForEach(phase, [&](Inputs inputs) {
    STRIDER_RETURN_IF_ERROR(exact.Run(context, inputs));
    STRIDER_RETURN_IF_ERROR(rounded.Run(context, inputs));
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].Add(exact.results()[i], rounded.results()[i]);
    }
    if (!outputs.empty()) {
      CountAgreement(exact.results()[0], rounded.results()[0], agreement);
    }
    return absl::OkStatus();
  }));
  OutputAccuracy accuracy = {kInfinity, agreement.value()};
  for (const Sqnr& output : outputs) {
    accuracy.sqnr_db = std::min(accuracy.sqnr_db, output.decibels());
  }
  return accuracy;
}

absl::StatusOr<std::vector<QuantizedLayer>> MeasureUnits(
    Context& context, const Recipe& recipe, absl::Span<const Choice> choices,
    const Batches& batches) {
  struct Tally {
    size_t unit;
    size_t copy;  // Where its isolated output is among the float ones.
    Sqnr own;
    Sqnr accumulated;
    Share clipped;
  };
  const QdqGraph isolated = Isolated(recipe, choices);
  const QdqGraph connected = Connected(recipe, choices);
  std::vector<Tally> tallies;
  std::vector<ValueId> in_isolated;
  std::vector<ValueId> in_connected;
  for (size_t i = 0; i < choices.size(); ++i) {
    const ValueId output = recipe.units[i].output;
    if (output == kNoValue ||
        recipe.analysis.values[output].type->dtype != DType::kFloat32) {
      continue;
    }
    tallies.push_back({.unit = i});
    in_isolated.push_back(output);
    in_connected.push_back(connected.results[i]);
  }
  for (Tally& tally : tallies) {
    if (!choices[tally.unit].quantized()) continue;
    tally.copy = in_isolated.size();
    in_isolated.push_back(isolated.results[tally.unit]);
  }

  STRIDER_ASSIGN_OR_RETURN(Probe floats, Probe::Create(isolated.graph, context,
                                                       batches, in_isolated));
  STRIDER_ASSIGN_OR_RETURN(Probe model, Probe::Create(connected.graph, context,
                                                      batches, in_connected));
  STRIDER_RETURN_IF_ERROR(batches.ForEach("measuring layers", [&](Inputs in) {
    STRIDER_RETURN_IF_ERROR(floats.Run(context, in));
    STRIDER_RETURN_IF_ERROR(model.Run(context, in));
    for (size_t i = 0; i < tallies.size(); ++i) {
      Tally& tally = tallies[i];
      const Tensor& exact = floats.results()[i];
      tally.accumulated.Add(exact, model.results()[i]);
      const Choice& choice = choices[tally.unit];
      if (choice.quantized())
        tally.own.Add(exact, floats.results()[tally.copy]);
      if (choice.integer_output) {
        CountClipped(exact, recipe.activations[in_isolated[i]], tally.clipped);
      }
    }
    return absl::OkStatus();
  }));

  std::vector<QuantizedLayer> layers(choices.size());
  for (const Tally& tally : tallies) {
    QuantizedLayer& layer = layers[tally.unit];
    if (choices[tally.unit].quantized())
      layer.own_sqnr_db = tally.own.decibels();
    layer.accumulated_sqnr_db = tally.accumulated.decibels();
    layer.clipped = tally.clipped.value();
  }
  return layers;
}

}  // namespace strider::model
