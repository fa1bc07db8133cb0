#include "strider/model/quantize/channel_families.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "strider/model/program/traits.h"
#include "strider/model/quantize/equalize.h"

namespace strider::model {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(int64_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int64_t Find(int64_t i) {
    while (parents_[i] != i) i = parents_[i] = parents_[parents_[i]];
    return i;
  }
  void Join(int64_t a, int64_t b) { parents_[Find(a)] = Find(b); }

 private:
  std::vector<int64_t> parents_;
};

std::vector<int64_t> FirstChannels(
    const std::vector<TensorSummary>& summaries) {
  std::vector<int64_t> firsts = {0};
  for (const TensorSummary& summary : summaries)
    firsts.push_back(firsts.back() + std::ssize(summary.channels));
  return firsts;
}

class FamilyFinder {
 public:
  FamilyFinder(const Network& network, const Choices& choices,
               const std::vector<TensorSummary>& summaries)
      : network_(network),
        summaries_(summaries),
        firsts_(FirstChannels(summaries)),
        tensors_(std::ssize(summaries)),
        channels_(firsts_.back()),
        uses_(summaries.size()) {
    for (size_t i = 0; i < choices.size(); ++i) {
      const Unit& unit = network.units[i];
      const size_t rounded = RoundedInputs(unit, choices[i]).size();
      for (const ValueId id : unit.inputs().first(rounded)) {
        uses_[id].is_rounded = true;
        uses_[id].costs_time |= !uses_[id].is_integers;
      }
      for (const ValueId id : unit.inputs().subspan(rounded)) {
        if (uses_[id].is_integers) Undo(id);
      }
      if (unit.is_product()) {
        uses_[unit.inputs()[0]].meets_weights = true;
        uses_[unit.output].meets_weights = true;
        if (rounded > 0) Multiply(unit);
      }
      if (choices[i].integer_output) AddOutput(unit);
    }
  }

  std::vector<Family> Families() && {
    // Only weights prove that an axis has the same size for every input.
    std::vector<bool> barred(uses_.size(), true);
    for (ValueId id = 0; id < std::ssize(uses_); ++id) {
      if (uses_[id].meets_weights) barred[tensors_.Find(id)] = false;
    }
    for (ValueId id = 0; id < std::ssize(uses_); ++id) {
      if (uses_[id].is_barred || AxisOf(id) == kNoAxis)
        barred[tensors_.Find(id)] = true;
    }
    std::vector<Family> families;
    absl::flat_hash_map<int64_t, size_t> family_of;
    absl::flat_hash_map<int64_t, int64_t> number_of;
    for (ValueId id = 0; id < std::ssize(uses_); ++id) {
      Use& use = uses_[id];
      if (!use.is_rounded || barred[tensors_.Find(id)]) continue;
      const auto [entry, is_new] =
          family_of.try_emplace(tensors_.Find(id), families.size());
      Family& family =
          is_new ? families.emplace_back() : families[entry->second];
      family.costs_time |= use.costs_time;
      use.member.value = id;
      for (int64_t c = firsts_[id]; c < firsts_[id + 1]; ++c) {
        const auto [number, added] =
            number_of.try_emplace(channels_.Find(c), family.channels);
        family.channels += added ? 1 : 0;
        use.member.numbers.push_back(number->second);
      }
      family.members.push_back(std::move(use.member));
    }
    return families;
  }

 private:
  struct Use {
    Family::Member member;
    bool is_integers = false;  // As its unit gives it.
    bool is_rounded = false;   // There, or for a reader.
    bool costs_time = false;
    bool meets_weights = false;
    bool is_barred = false;
  };

  int AxisOf(ValueId id) const {
    return summaries_[id].channels.empty() ? kNoAxis : summaries_[id].axis;
  }
  int64_t ChannelsOf(ValueId id) const { return firsts_[id + 1] - firsts_[id]; }

  // A reader needs a Mul that takes the factors off.
  void Undo(ValueId id) {
    uses_[id].costs_time = uses_[id].member.has_other_readers = true;
  }

  // The channels of `part` are those of `whole` from `first` on.
  void Join(ValueId part, ValueId whole, int64_t first = 0) {
    tensors_.Join(part, whole);
    if (AxisOf(part) != AxisOf(whole) ||
        first + ChannelsOf(part) > ChannelsOf(whole)) {
      uses_[part].is_barred = true;
      return;
    }
    for (int64_t c = 0; c < ChannelsOf(part); ++c)
      channels_.Join(firsts_[part] + c, firsts_[whole] + first + c);
  }

  void Multiply(const Unit& product) {
    const ValueId id = product.inputs()[0];
    uses_[id].member.products.push_back(&product);
    uses_[id].is_barred |= AxisOf(id) != ChannelAxisOf(product.step);
  }

  void AddOutput(const Unit& unit) {
    Use& use = uses_[unit.output];
    use.is_integers = use.is_rounded = true;
    const Step& step = unit.step;
    const absl::Span<const ValueId> terms =
        unit.inputs().subspan(unit.is_product() ? 1 : 0);
    if (unit.is_product())
      use.is_barred |= AxisOf(unit.output) != ChannelAxisOf(step);
    if (!CarriesFactors(unit)) {
      for (const ValueId id : terms) Undo(id);
      use.costs_time |= !TakesFactors(step);
      return;
    }
    use.member.clamp = ClampOf(step).value_or(step.clamp());
    // A clamp after a clamp would be a second bound to respect.
    use.is_barred |= ClampOf(step) && step.epilogue.clamp;
    // And one that the input's shape decides may be tighter at another.
    use.is_barred |= (ClampOf(step) || step.epilogue.clamp) && !unit.is_fixed;
    if (unit.is_product()) {
      for (const ValueId id : terms) Join(id, unit.output);
    } else if (!PassOn(unit)) {
      use.is_barred = true;
      for (const ValueId id : terms) uses_[id].is_barred = true;
    }
  }

  // False if the unit mixes channels, or might at another size of input.
  bool PassOn(const Unit& unit) {
    const Step& step = unit.step;
    const ValueId input = unit.inputs()[0];
    const int axis = AxisOf(unit.output);
    if (const auto* concat = step.As<op::Concat>()) {
      int64_t first = 0;
      for (const ValueId id : unit.inputs()) {
        Join(id, unit.output, first);
        if (concat->axis == axis) first += ChannelsOf(id);
      }
    } else if (const std::optional<Cut> cut =
                   CutOf(step, network_.ShapeOf(input))) {
      if (!unit.is_fixed) return false;
      Join(unit.output, input, cut->axis == axis ? cut->start : 0);
    } else if (IsBinary(step, nn::BinaryOp::kMul)) {
      const int gate =
          network_.ShapeOf(input) == network_.ShapeOf(unit.output) ? 1 : 0;
      uses_[unit.inputs()[gate]].is_barred = true;
      Join(unit.inputs()[1 - gate], unit.output);
    } else if (IsBinary(step, nn::BinaryOp::kAdd) || ClampOf(step) ||
               (axis == 1 && KeepsChannelsApart(unit))) {
      for (const ValueId id : unit.inputs()) Join(id, unit.output);
    } else {
      return false;
    }
    return true;
  }

  bool KeepsChannelsApart(const Unit& unit) const {
    const Step& step = unit.step;
    const Shape& input = network_.ShapeOf(unit.inputs()[0]);
    const Shape& output = network_.ShapeOf(unit.output);
    if (input.rank() < 2 || input[0] != output[0] || input[1] != output[1])
      return false;
    if (const auto* resize = step.As<op::Resize>())
      return resize->options.coordinates !=
             nn::ResizeCoordinates::kTfCropAndResize;
    // A Reshape to -1 rows could make rows of another size's pixels.
    return step.As<op::Pool>() || step.As<op::Mean>() ||
           (step.As<op::Reshape>() && unit.head().node->op != "Reshape");
  }

  const Network& network_;
  const std::vector<TensorSummary>& summaries_;
  const std::vector<int64_t>
      firsts_;  // By value: its first among all channels.
  DisjointSets tensors_;
  DisjointSets channels_;
  std::vector<Use> uses_;  // By value.
};

}  // namespace

std::vector<Family> FindFamilies(const Network& network, const Choices& choices,
                                 const std::vector<TensorSummary>& summaries) {
  return FamilyFinder(network, choices, summaries).Families();
}

}  // namespace strider::model
