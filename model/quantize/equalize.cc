#include "strider/model/quantize/equalize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/quantize/channel_families.h"

namespace strider::model {
namespace {

// The noise that factors have to remove, in dB: any, or if they cost time,
// much.
constexpr double kLeastGain = 0.25;
constexpr double kLeastCostlyGain = 6;
// Of its tensor's range, which a channel that is seldom active may yet need.
constexpr double kRareShare = 1.0 / 32;
constexpr double kLargestFactor = 0x1p16;
// Of each group of a product. They tell the noise well enough.
constexpr int64_t kSampledOutputs = 64;

using Member = Family::Member;

// How one reader's outputs depend on a member's channels.
struct Reader {
  struct Term {
    int64_t channel;
    double squares;  // Of the weights that join the two.
    double largest;
  };

  const Member* member;
  std::vector<std::vector<Term>> outputs;
  int64_t taps = 0;
};

absl::StatusOr<Reader> ReaderOf(const Member& member, const Step& product) {
  STRIDER_ASSIGN_OR_RETURN(const Tensor weights,
                           WeightsOf(product)->values->Load());
  const KernelGrid grid = KernelGrid::Of(product);
  const int64_t every =
      std::max<int64_t>(1, grid.outputs() / grid.groups / kSampledOutputs);
  Reader reader = {&member, {}, grid.taps};
  reader.outputs.resize((grid.outputs() - 1) / every + 1);
  grid.ForEach([&](int64_t input, int64_t output, int64_t first) {
    if (output % every != 0) return;
    Reader::Term term = {input};
    for (const double weight :
         weights.elements<float>().subspan(first, grid.taps)) {
      term.squares += weight * weight;
      term.largest = std::max(term.largest, std::abs(weight));
    }
    reader.outputs[output / every].push_back(term);
  });
  return reader;
}

// One that wants each channel as it is.
Reader PlainReaderOf(const Member& member) {
  Reader reader = {&member};
  for (int64_t c = 0; c < std::ssize(member.numbers); ++c)
    reader.outputs.push_back({{c, 1, 0}});
  return reader;
}

class Equalizer {
 public:
  Equalizer(const Family& family, const std::vector<TensorSummary>& summaries,
            std::vector<Reader> readers, int largest_weight)
      : family_(family),
        summaries_(summaries),
        readers_(std::move(readers)),
        largest_weight_(largest_weight),
        spans_(family.channels) {
    for (const Member& member : family.members) Include(member);
  }

  // By number, or none.
  std::vector<double> Best() const {
    std::vector<double> best;
    double least = NoiseDb(std::vector<double>(family_.channels, 1)) -
                   (family_.costs_time ? kLeastCostlyGain : kLeastGain);
    if (whole_.above + whole_.below == 0) return best;
    // A zero point further up leaves room to widen channels that are mostly
    // negative, as quiet ones after a SiLU are.
    for (const double zero :
         {whole_.below / (whole_.below + whole_.above), 0.1, 0.25, 0.5}) {
      for (const double strength : {0.25, 0.5, 0.75, 1.0}) {
        std::vector<double> factors = FactorsFor(zero, strength);
        const double noise = NoiseDb(factors);
        if (!(noise < least)) continue;
        least = noise;
        best = std::move(factors);
      }
    }
    return best;
  }

 private:
  // What a channel's integers have to cover, as distances from zero.
  struct Span {
    double below = 0;
    double above = 0;
    double largest_factor = kLargestFactor;
  };

  void Include(const Member& member) {
    const TensorSummary& summary = summaries_[member.value];
    Span tensor;
    for (const ChannelSummary& channel : summary.channels) {
      tensor.below = std::max(tensor.below, channel.below.most);
      tensor.above = std::max(tensor.above, channel.above.most);
    }
    whole_.below = std::max(whole_.below, tensor.below);
    whole_.above = std::max(whole_.above, tensor.above);
    // Other inputs than the samples will reach further: as far beyond the most
    // as that is beyond the usual. Without this room, clipping undoes the gain.
    const auto expected = [&](const ChannelSummary::Reach& reach,
                              double limit) {
      if (reach.most == 0) return 0.0;
      const double steadiness =
          std::min(reach.usual / reach.most, 1 - 0.5 / summary.batches);
      return std::min(limit,
                      reach.most / steadiness +
                          limit * kRareShare * std::pow(1 - steadiness, 4));
    };
    // With the factors on, a clamp must cut off only what rounding would.
    const auto room = [](double bound, double reach) {
      return bound < 0                  ? 1
             : bound == 0 || reach == 0 ? kLargestFactor
                                        : bound / reach;
    };
    for (size_t c = 0; c < member.numbers.size(); ++c) {
      Span& span = spans_[member.numbers[c]];
      const double below = expected(summary.channels[c].below, tensor.below);
      const double above = expected(summary.channels[c].above, tensor.above);
      span = {std::max(span.below, below), std::max(span.above, above),
              std::min({span.largest_factor, room(-member.clamp.min, below),
                        room(member.clamp.max, above)})};
    }
  }

  // `zero` is the share of the integers that are to be negative. At a
  // `strength` of 1 every channel fills them.
  std::vector<double> FactorsFor(double zero, double strength) const {
    const auto width = [&](const Span& span) {
      return std::max(span.below > 0 ? span.below / zero : 0,
                      span.above > 0 ? span.above / (1 - zero) : 0);
    };
    std::vector<double> factors;
    factors.reserve(spans_.size());
    for (const Span& span : spans_) {
      // Nothing is known of a channel that was never anything but 0.
      const double ratio = width(span) > 0 ? width(whole_) / width(span) : 1;
      factors.push_back(std::max(
          1.0, std::min(std::pow(ratio, strength), span.largest_factor)));
    }
    return factors;
  }

  // That which rounding the members, and the weights that read them, adds to
  // the readers' outputs. As a mean of logarithms, it gives a small output the
  // same say as a large one.
  double NoiseDb(const std::vector<double>& factors) const {
    double total = 0;
    for (const Reader& reader : readers_) {
      const std::vector<ChannelSummary>& channels =
          summaries_[reader.member->value].channels;
      const auto factor = [&](int64_t c) {
        return factors[reader.member->numbers[c]];
      };
      Span scaled;
      for (int64_t c = 0; c < std::ssize(channels); ++c) {
        scaled.below =
            std::max(scaled.below, factor(c) * channels[c].below.most);
        scaled.above =
            std::max(scaled.above, factor(c) * channels[c].above.most);
      }
      const double step = (scaled.below + scaled.above) / 255;
      for (const std::vector<Reader::Term>& terms : reader.outputs) {
        double gain = 0;
        double weight_step = 0;
        double power = 0;
        for (const auto& [c, squares, largest] : terms) {
          const double f = factor(c);
          gain += squares / (f * f);
          weight_step = std::max(weight_step, largest / f / largest_weight_);
          // The bias makes up for what errors do to the mean.
          power += f * f *
                   std::max(0.0, channels[c].mean_square -
                                     channels[c].mean * channels[c].mean);
        }
        const double noise = step * step * gain +
                             weight_step * weight_step * reader.taps * power;
        if (noise > 0) total += 10 * std::log10(noise) / reader.outputs.size();
      }
    }
    return total / readers_.size();
  }

  const Family& family_;
  const std::vector<TensorSummary>& summaries_;
  const std::vector<Reader> readers_;
  const int largest_weight_;
  std::vector<Span> spans_;  // By number.
  Span whole_;
};

}  // namespace

bool CarriesFactors(const Unit& unit) {
  const Step& step = unit.step;
  if (!unit.is_product()) return !step.As<op::Unary>() || ClampOf(step);
  // The groups of a transposed convolution share their weights' scales.
  const KernelGrid grid = KernelGrid::Of(step);
  return !step.epilogue.function && !(grid.transposed && grid.groups > 1);
}

absl::StatusOr<std::vector<Factors>> Equalize(
    const Network& network, const Choices& choices,
    const std::vector<TensorSummary>& summaries, int largest_weight) {
  std::vector<Factors> all(summaries.size());
  for (const Family& family : FindFamilies(network, choices, summaries)) {
    std::vector<Reader> readers;
    for (const Member& member : family.members) {
      if (member.has_other_readers) readers.push_back(PlainReaderOf(member));
      for (const Unit* product : member.products) {
        STRIDER_ASSIGN_OR_RETURN(readers.emplace_back(),
                                 ReaderOf(member, product->step));
      }
    }
    if (readers.empty()) continue;
    const std::vector<double> best =
        Equalizer(family, summaries, std::move(readers), largest_weight).Best();
    if (best.empty()) continue;
    for (const Member& member : family.members) {
      Factors& factors = all[member.value];
      factors.axis = summaries[member.value].axis;
      for (const int64_t number : member.numbers)
        factors.values.push_back(static_cast<float>(best[number]));
    }
  }
  return all;
}

}  // namespace strider::model
