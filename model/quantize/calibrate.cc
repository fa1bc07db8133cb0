#include "strider/model/quantize/calibrate.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/graph/errors.h"
#include "strider/model/quantize/runner.h"
#include "strider/observers/observer.h"

namespace strider::model {
namespace {

// Each gives most channels thousands of values.
constexpr int64_t kSamplesForMeans = 16;

// Those that may be rounded, and the parts of every concat.
std::vector<ValueId> WatchedValues(const Network& network,
                                   const Choices& choices) {
  std::vector<ValueId> watched;
  for (size_t i = 0; i < choices.size(); ++i) {
    const Unit& unit = network.units[i];
    if (!choices[i].quantized() && !JoinsActivations(unit)) continue;
    watched.insert(watched.end(), unit.inputs().begin(), unit.inputs().end());
    if (choices[i].integer_output || JoinsActivations(unit))
      watched.push_back(unit.output);
  }
  std::ranges::sort(watched);
  watched.erase(std::unique(watched.begin(), watched.end()), watched.end());
  return watched;
}

class Calibrator {
 public:
  Calibrator(Context& context, const Network& network, const Choices& choices,
             const Batches& batches)
      : context_(context),
        network_(network),
        choices_(choices),
        batches_(batches),
        watched_(WatchedValues(network, choices)),
        values_(network.analysis.values.size()),
        recipe_{network} {}

  absl::StatusOr<Recipe> Run(ObserverKind observer, int largest_weight) && {
    STRIDER_RETURN_IF_ERROR(Summarize());
    STRIDER_ASSIGN_OR_RETURN(
        recipe_.factors,
        Equalize(network_, choices_, recipe_.summaries, largest_weight));
    STRIDER_RETURN_IF_ERROR(Observe(observer));
    STRIDER_RETURN_IF_ERROR(RoundWeights(largest_weight));
    return std::move(recipe_);
  }

 private:
  using Visit = absl::FunctionRef<absl::Status(ValueId, const TensorView&)>;

  absl::Status Watch(const Batches& batches, const std::string& phase,
                     Visit visit) {
    std::vector<Tap> taps;
    taps.reserve(watched_.size());
    for (const ValueId id : watched_) {
      taps.push_back({{id}, [=](absl::Span<const TensorView> views) {
                        return visit(id, views[0]);
                      }});
    }
    Runner runner(WithoutOutputs(*network_.analysis.graph), context_,
                  std::move(taps));
    return batches.ForEach(phase,
                           [&](Inputs inputs) { return runner.Run(inputs); });
  }

  absl::Status Summarize() {
    std::vector<TensorSummary>& summaries = recipe_.summaries;
    summaries.resize(values_);
    for (const ValueId id : watched_)
      summaries[id].axis = network_.ShapeOf(id).rank() > 1 ? 1 : kNoAxis;
    for (const Unit& unit : network_.units) {
      if (!unit.is_product()) continue;
      for (const ValueId id : {unit.inputs()[0], unit.output})
        summaries[id].axis = ChannelAxisOf(unit.step);
    }
    return Watch(batches_, "comparing channels",
                 [&](ValueId id, const TensorView& tensor) {
                   // The rows of a batch are samples, each with its own peaks.
                   Shape shape = tensor.shape();
                   const int64_t rows =
                       shape.rank() > 1 && shape[0] == batches_.size()
                           ? std::exchange(shape[0], 1)
                           : 1;
                   for (int64_t row = 0; row < rows; ++row) {
                     summaries[id].Add(
                         {tensor.data<float>() + row * shape.num_elements(),
                          shape, tensor.layout()});
                   }
                   return absl::OkStatus();
                 });
  }

  // The factors go on and off in place, which spares a copy of the tensor and
  // changes at most its last bits.
  absl::Status Observe(ObserverKind kind) {
    STRIDER_ASSIGN_OR_RETURN(const Observer fresh, Observer::Create(kind));
    std::vector<std::optional<Observer>> observers(values_);
    for (const ValueId id : watched_) observers[id] = fresh;
    STRIDER_RETURN_IF_ERROR(Watch(
        batches_, "calibrating", [&](ValueId id, const TensorView& tensor) {
          const Factors& factors = recipe_.factors[id];
          if (factors.empty()) return observers[id]->Observe(context_, tensor);
          float* x = tensor.data<float>();
          const float* f = factors.values.data();
          ForEachElement(tensor, factors.axis,
                         [=](int64_t c, int64_t i) { x[i] *= f[c]; });
          const absl::Status status = observers[id]->Observe(context_, tensor);
          ForEachElement(tensor, factors.axis,
                         [=](int64_t c, int64_t i) { x[i] /= f[c]; });
          return status;
        }));
    recipe_.observed.resize(values_);
    for (const ValueId id : watched_)
      recipe_.observed[id] = observers[id]->CalculateQParams().params[0];
    return absl::OkStatus();
  }

  // By value and channel: the mean of what rounding adds, with the factors on.
  absl::StatusOr<std::vector<std::vector<double>>> MeanErrors(
      const std::vector<QParams>& params) {
    std::vector<std::vector<double>> errors(values_);
    for (const Unit& unit : network_.units) {
      if (!unit.is_product()) continue;
      const ValueId id = unit.inputs()[0];
      errors[id].resize(recipe_.summaries[id].channels.size());
    }
    std::vector<double> counts(values_);
    STRIDER_RETURN_IF_ERROR(Watch(
        batches_.AtMost(kSamplesForMeans), "correcting biases",
        [&](ValueId id, const TensorView& tensor) {
          if (errors[id].empty()) return absl::OkStatus();
          const auto [scale, zero_point] = params[id];
          const auto low = static_cast<float>(-zero_point);
          const Factors& factors = recipe_.factors[id];
          const float* x = tensor.data<float>();
          ForEachElement(
              tensor, recipe_.summaries[id].axis,
              [&, scale = scale](int64_t c, int64_t i) {
                const float steps = x[i] * factors[c] / scale;
                if (std::isfinite(steps))
                  errors[id][c] +=
                      scale *
                      (std::rint(std::clamp(steps, low, low + 255)) - steps);
              });
          counts[id] += static_cast<double>(tensor.shape().num_elements()) /
                        errors[id].size();
          return absl::OkStatus();
        }));
    for (const ValueId id : watched_) {
      for (double& error : errors[id]) error /= std::max(1.0, counts[id]);
    }
    return errors;
  }

  absl::Status RoundWeights(int largest) {
    const std::vector<QParams> params = recipe_.ParamsFor(choices_);
    STRIDER_ASSIGN_OR_RETURN(const auto errors, MeanErrors(params));
    recipe_.weights.resize(choices_.size());
    for (size_t i = 0; i < choices_.size(); ++i) {
      const Unit& unit = network_.units[i];
      if (!unit.is_product() || !choices_[i].quantized()) continue;
      const ValueId id = unit.inputs()[0];
      const TensorSummary& summary = recipe_.summaries[id];
      std::vector<double> means;
      std::vector<double> rounded_means;
      const size_t known = summary.axis == ChannelAxisOf(unit.step)
                               ? summary.channels.size()
                               : 0;
      for (size_t c = 0; c < known; ++c) {
        means.push_back(summary.channels[c].mean * recipe_.factors[id][c]);
        rounded_means.push_back(means.back() + errors[id][c]);
      }
      absl::StatusOr<IntegerWeights> weights = QuantizeWeights(
          network_, unit,
          {recipe_.factors[id], params[id].scale, means, rounded_means},
          largest);
      STRIDER_RETURN_IF_ERROR(
          At("layer " + Quoted(unit.head().name), weights.status()));
      recipe_.weights[i] = *std::move(weights);
    }
    return absl::OkStatus();
  }

  Context& context_;
  const Network& network_;
  const Choices& choices_;
  const Batches& batches_;
  const std::vector<ValueId> watched_;
  const size_t values_;
  Recipe recipe_;
};

}  // namespace

std::vector<QParams> Recipe::ParamsFor(const Choices& choices) const {
  std::vector<QParams> params;
  for (const ValueId id : network.ScaleSources(choices))
    params.push_back(observed[id]);
  return params;
}

absl::StatusOr<Recipe> Calibrate(Context& context, const Network& network,
                                 const Choices& choices, const Batches& batches,
                                 ObserverKind observer, int largest_weight) {
  return Calibrator(context, network, choices, batches)
      .Run(observer, largest_weight);
}

}  // namespace strider::model
