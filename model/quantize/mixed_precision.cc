#include "strider/model/quantize/mixed_precision.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/program/traits.h"
#include "strider/model/quantize/cost_model.h"

namespace strider::model {
namespace {

// The cost model cannot tell anything shorter.
constexpr double kLeastMs = 0.01;
// The narrower tensor would keep under four of its eight bits.
constexpr double kUnlikeRatio = 16;
constexpr double kAffordableMs = 6000;
constexpr int64_t kMostRankingSamples = 8;
// A model with less noise than this, 35 dB below its output, has no noisy unit.
constexpr double kHarmlessNoise = 3e-4;
// A noisy unit's share of the noise, and what all of them may cost.
constexpr double kLeastNoiseShare = 0.03;
constexpr double kMostTimeShare = 0.02;
constexpr double kMostWeightShare = 0.03;

// Of `count` channels from `first`, with any factors on.
double RangeOf(const TensorSummary& summary, const Factors& factors,
               size_t first, size_t count) {
  double range = 0;
  for (size_t c = first; c < std::min(first + count, summary.channels.size());
       ++c) {
    const ChannelSummary& channel = summary.channels[c];
    range = std::max(
        range, factors[c] * std::max(channel.below.most, channel.above.most));
  }
  return range;
}

// Those that the unit's one scale would have to cover.
std::vector<double> RangesOf(const Recipe& recipe, const Unit& unit) {
  const auto whole = [&](ValueId id, const Factors& factors) {
    return RangeOf(recipe.summaries[id], factors, 0,
                   recipe.summaries[id].channels.size());
  };
  const ValueId output = unit.output;
  if (!JoinsActivations(unit)) {
    const ValueId input = unit.inputs()[0];
    return {whole(input, recipe.factors[input]),
            whole(output, recipe.factors[output])};
  }
  const int axis = unit.step.As<op::Concat>()->axis;
  const TensorSummary& summary = recipe.summaries[output];
  std::vector<double> ranges;
  size_t first = 0;
  for (const ValueId id : unit.inputs()) {
    const size_t count = recipe.network.ShapeOf(id)[axis];
    ranges.push_back(
        axis == summary.axis && !summary.channels.empty()
            ? RangeOf(summary, recipe.factors[output], first, count)
            : whole(id, {}));
    first += count;
  }
  return ranges;
}

bool AreUnlike(std::vector<double> ranges) {
  std::erase(ranges, 0);  // Any scale suits zeros.
  return !ranges.empty() &&
         std::ranges::max(ranges) > kUnlikeRatio * std::ranges::min(ranges);
}

double WeightsIn(const Unit& unit) {
  return unit.is_product() ? WeightsOf(unit.step)->values->type.bytes() : 0;
}

}  // namespace

void ExcludeSlower(const Network& network, Exclusions& excluded) {
  double now = EstimatedMs(network, network.Choose(excluded));
  for (size_t i = 0; i < excluded.size(); ++i) {
    if (!network.units[i].is_product() || !excluded[i].empty()) continue;
    excluded[i] = "slower";
    const double then = EstimatedMs(network, network.Choose(excluded));
    if (then < now - kLeastMs) {
      now = then;
    } else {
      excluded[i].clear();
    }
  }
}

void ExcludeUnlikeRanges(const Recipe& recipe, Exclusions& excluded) {
  const std::vector<Unit>& units = recipe.network.units;
  const Choices choices = recipe.network.Choose(excluded);
  std::vector<bool> reads_mixture(units.size());
  for (size_t i = 0; i < units.size(); ++i) {
    const Unit& unit = units[i];
    const bool is_part =
        choices[i].quantized() && TraitsOf(unit.step).scale == Scale::kSubset;
    const bool is_mixture =
        JoinsActivations(unit) && AreUnlike(RangesOf(recipe, unit));
    if (choices[i].quantized() &&
        (reads_mixture[i] || is_mixture ||
         (is_part && AreUnlike(RangesOf(recipe, unit))))) {
      excluded[i] = "unlike ranges";
    }
    // A product would round the mixture itself, wherever it has been moved.
    const bool moves =
        JoinsActivations(unit) || TraitsOf(unit.step).scale == Scale::kKept;
    for (const int reader : unit.readers) {
      if (is_mixture || (reads_mixture[i] && moves))
        reads_mixture[reader] = true;
    }
  }
}

int64_t AffordableSamples(const Network& network, const Choices& choices,
                          int64_t batch_size) {
  double runs = 1;
  for (size_t i = 0; i < choices.size(); ++i)
    runs += CanDamage(network.units[i], choices[i]) ? 1 : 0;
  const double batches =
      kAffordableMs /
      (runs * EstimatedMs(network, Choices(choices.size(), {"float"})));
  return std::min(kMostRankingSamples, static_cast<int64_t>(std::min<double>(
                                           batches, kMostRankingSamples)) *
                                           batch_size);
}

std::vector<size_t> Ranked(const Network& network, const Exclusions& excluded,
                           const Damages& damages) {
  const std::vector<double> savings = EstimatedSavingsMs(network, excluded);
  // What saves nothing is ranked by its damage.
  const double least = 1e-4 * EstimatedMs(network, network.Choose(excluded));
  std::vector<size_t> ranked;
  for (size_t i = 0; i < damages.size(); ++i) {
    if (damages[i] && excluded[i].empty()) ranked.push_back(i);
  }
  std::ranges::sort(ranked, {}, [&](size_t i) {
    return std::pair(-*damages[i] / std::max(savings[i], least), i);
  });
  return ranked;
}

void ExcludeNoisy(const Network& network, const Damages& damages,
                  Exclusions& excluded) {
  double noise = 0;
  for (const std::optional<double>& damage : damages)
    noise += damage.value_or(0);
  if (noise < kHarmlessNoise) return;
  double weights_left = 0;
  for (const Unit& unit : network.units)
    weights_left += kMostWeightShare * WeightsIn(unit);
  const double most_ms =
      (1 + kMostTimeShare) * EstimatedMs(network, network.Choose(excluded));
  for (const size_t i : Ranked(network, excluded, damages)) {
    const double weights = WeightsIn(network.units[i]);
    if (*damages[i] <= kLeastNoiseShare * noise || weights > weights_left)
      continue;
    excluded[i] = "noisy";
    if (EstimatedMs(network, network.Choose(excluded)) > most_ms) {
      excluded[i].clear();
    } else {
      weights_left -= weights;
    }
  }
}

absl::Status ExcludeUntil(
    absl::FunctionRef<absl::StatusOr<bool>(const Exclusions&)> passes,
    const std::vector<size_t>& ranked, const char* why, Exclusions& excluded) {
  const auto without = [&](size_t count) {
    Exclusions more = excluded;
    for (size_t i = 0; i < count; ++i) more[ranked[i]] = why;
    return more;
  };
  size_t too_few = 0;
  size_t enough = ranked.size();  // Then it is the float model.
  while (enough - too_few > 1) {
    const size_t count = (too_few + enough) / 2;
    STRIDER_ASSIGN_OR_RETURN(const bool passed, passes(without(count)));
    (passed ? enough : too_few) = count;
  }
  excluded = without(enough);
  return absl::OkStatus();
}

}  // namespace strider::model
