#include "strider/model/runtime/nesting.h"

#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "strider/core/view_checks.h"

namespace strider::model {
namespace {

// Giving up one nest can undo another. Longer chains than this are not
// networks.
constexpr int kMostRounds = 32;

class Nester {
 public:
  explicit Nester(const Program& program)
      : program_(program),
        nests_(program.values.size()),
        producers_(program.values.size()) {
    for (const Step& step : program.steps) {
      for (const ValueId id : step.outputs) producers_[id] = &step;
      if (step.As<op::Concat>()) ProposeInputs(step);
      if (step.As<op::Slice>()) ProposeSlice(step);
    }
    for (const ValueId id : program.outputs) nests_[id] = {};
  }

  std::vector<Nest> Settle() && {
    for (int round = 0; round < kMostRounds; ++round) {
      changed_ = false;
      for (const Step& step : program_.steps) Check(step);
      if (changed_) continue;
      for (ValueId id = 0; id < std::ssize(nests_); ++id)
        nests_[id].pitch = PitchOf(id);
      return std::move(nests_);
    }
    return std::vector<Nest>(nests_.size());
  }

 private:
  static bool TakesPitches(const Step* step) {
    if (step == nullptr || !step->As<op::Conv>() || WeightsOf(*step) == nullptr)
      return false;
    // In int8, any other clamp than a ReLU may be a second pass.
    const auto [min, max] = step->clamp();
    return step->input_params.empty() ||
           (std::isinf(max) && (std::isinf(min) || min == 0));
  }

  bool CanNest(ValueId id) const {
    const TensorType& type = program_.TypeOf(id);
    return TakesPitches(producers_[id]) && type.bytes() > 0 &&
           !LayoutsAgree(type.shape);
  }

  void ProposeInputs(const Step& concat) {
    const int axis = concat.As<op::Concat>()->axis;
    const auto& [dtype, shape] = concat.output_types[0];
    if (axis != 1 && (axis != 2 || shape[0] != 1)) return;
    int64_t offset = 0;
    for (const ValueId id : concat.inputs) {
      if (CanNest(id) && nests_[id].outer == kNoValue)
        nests_[id] = {concat.outputs[0], offset, axis == 1 ? shape[1] : 0};
      offset += program_.TypeOf(id).shape[axis] *
                shape.Stride(axis, Layout::kChannelsLast) * SizeOf(dtype);
    }
  }

  void ProposeSlice(const Step& slice) {
    const ValueId whole = slice.inputs[0];
    const auto& [dtype, shape] = program_.TypeOf(whole);
    const std::optional<Cut> cut = CutOf(slice, shape);
    if (cut && cut->axis == 1 && CanNest(whole) && !WritesNothing(slice))
      nests_[slice.outputs[0]] = {whole, cut->start * SizeOf(dtype), shape[1]};
  }

  // A slice has the pitch of what it is cut from.
  int64_t PitchOf(ValueId id) const {
    const Nest& nest = nests_[id];
    const bool inherits =
        nest.outer != kNoValue && nests_[nest.outer].pitch != 0;
    return inherits ? nests_[nest.outer].pitch : nest.pitch;
  }

  void GiveUp(ValueId id) {
    if (PitchOf(id) == 0) return;
    nests_[id] = {};
    changed_ = true;
  }

  // Gives up the pitches that the step cannot read.
  void Check(const Step& step) {
    if (step.As<op::Conv>() && WeightsOf(step) != nullptr) {
      const ValueId term = step.inputs.back();
      if (step.epilogue.residual && PitchOf(term) != PitchOf(step.outputs[0])) {
        GiveUp(PitchOf(term) != 0 ? term : step.outputs[0]);
      }
      return;
    }
    if (step.As<op::Slice>() && nests_[step.outputs[0]].outer != kNoValue)
      return;
    absl::flat_hash_set<ValueId> seen;
    for (const ValueId id : step.inputs) {
      if (nests_[id].outer == kNoValue) continue;
      const bool repeats = step.As<op::Concat>() && !seen.insert(id).second;
      if (repeats) {
        nests_[id] = {};
        changed_ = true;
      } else if (nests_[id].outer != step.outputs[0]) {
        GiveUp(id);
      }
    }
  }

  const Program& program_;
  std::vector<Nest> nests_;
  std::vector<const Step*> producers_;
  bool changed_ = false;
};

}  // namespace

std::vector<Nest> FindNests(Program& program) {
  std::vector<Nest> nests = Nester(program).Settle();
  for (Step& step : program.steps) {
    if (auto* conv = std::get_if<op::Conv>(&step.op)) {
      conv->pitches = {nests[step.inputs[0]].pitch,
                       nests[step.outputs[0]].pitch};
    } else if (auto* concat = std::get_if<op::Concat>(&step.op)) {
      for (const ValueId id : step.inputs)
        concat->placed.push_back(nests[id].outer == step.outputs[0]);
    }
  }
  return nests;
}

}  // namespace strider::model
