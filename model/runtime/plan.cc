#include "strider/model/runtime/plan.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/memory_check.h"
#include "strider/model/program/traits.h"
#include "strider/model/runtime/arena.h"
#include "strider/model/runtime/nesting.h"

namespace strider::model {
namespace {

// Packed weights are kept as they came, too.
double ConstantBytes(const Program& program) {
  double bytes = 0;
  absl::flat_hash_set<const Constant*> resident;
  for (const Step& step : program.steps) {
    bytes += 2.0 * WeightBytes(step);
    for (const ValueId id : step.inputs) {
      const ConstantPtr& constant = program.values[id].constant;
      if (constant && resident.insert(constant.get()).second) {
        bytes += constant->type.bytes();
      }
    }
  }
  return bytes;
}

class Planner {
 public:
  Planner(Plan& plan, bool nests, Layout images)
      : plan_(plan),
        images_(images),
        program_(plan.program),
        uses_(program_.CountUses()),
        nests_(nests ? FindNests(program_) : std::vector<Nest>()) {
    plan_.placements.resize(program_.values.size());
  }

  void PlaceAll(absl::Span<const Layout> input_layouts) {
    for (int i = 0; i < std::ssize(program_.inputs); ++i) {
      const ValueId id = program_.inputs[i];
      const int storage =
          AddStorage({Storage::Home::kInput, i, program_.TypeOf(id).bytes()});
      Assign(id, {storage,
                  input_layouts.empty() ? plan_.layout : input_layouts[i]});
    }
    std::vector<int> layer_of(program_.values.size(), kNoLayer);
    for (Step& step : std::exchange(program_.steps, {})) {
      const int count = static_cast<int>(step.inputs.size());
      for (int i = TraitsOf(step).row_major_from.value_or(count); i < count;
           ++i) {
        ValueId& id = step.inputs[i];
        if (LiesAs(id, Layout::kContiguous)) continue;
        id = AddCopy(id, Layout::kContiguous, step.layer);
      }
      for (const ValueId id : step.outputs) layer_of[id] = step.layer;
      PlaceStep(program_.steps.emplace_back(std::move(step)));
    }
    for (int i = 0; i < std::ssize(program_.outputs); ++i) {
      ValueId& id = program_.outputs[i];
      if (!CanBeOutput(id)) id = AddCopy(id, plan_.layout, layer_of[id]);
      Storage& storage = plan_.storages[plan_.placements[id].storage];
      storage.home = Storage::Home::kOutput;
      storage.position = i;
    }
  }

 private:
  int AddStorage(const Storage& storage) {
    plan_.storages.push_back(storage);
    pending_.push_back(0);
    return static_cast<int>(pending_.size() - 1);
  }

  void Assign(ValueId id, const Placement& placement) {
    plan_.placements[id] = placement;
    pending_[placement.storage] += uses_[id];
  }

  bool InArena(int storage) const {
    return storage != kNoStorage &&
           plan_.storages[storage].home == Storage::Home::kArena;
  }

  // Whether it is all that its storage holds, or has room for.
  bool FillsArenaStorage(ValueId id) const {
    const int storage = plan_.placements[id].storage;
    return InArena(storage) &&
           plan_.storages[storage].bytes == program_.TypeOf(id).bytes();
  }

  bool LiesAs(ValueId id, Layout layout) const {
    return plan_.placements[id].layout == layout ||
           LayoutsAgree(program_.TypeOf(id).shape);
  }

  // Channels-last wins, but an input whose layouts agree has the least say.
  Layout ChooseLayout(const Step& step) const {
    const std::optional<Layout> preferred = TraitsOf(step).layout;
    if (preferred == Layout::kChannelsLast && !step.As<op::Copy>())
      return images_;
    if (preferred) return *preferred;
    const int rank = step.output_types[0].shape.rank();
    Layout layout = Layout::kContiguous;
    bool decided = false;
    for (const ValueId id : step.inputs) {
      const Placement& input = plan_.placements[id];
      if (input.storage == kNoStorage) continue;
      const Shape& shape = program_.TypeOf(id).shape;
      if (shape.rank() != rank || (decided && LayoutsAgree(shape))) continue;
      layout = input.layout;
      decided = !LayoutsAgree(shape);
      if (decided && layout == Layout::kChannelsLast) break;
    }
    return layout;
  }

  // That of an input which nothing else will read.
  int StorageToOverwrite(const Step& step, Layout layout) const {
    const absl::Span<const ValueId> inputs = step.inputs;
    for (const ValueId id : step.epilogue.residual
                                ? inputs.last(1)
                                : inputs.first(TraitsOf(step).in_place)) {
      const int storage = plan_.placements[id].storage;
      if (FillsArenaStorage(id) && pending_[storage] == 1 &&
          program_.TypeOf(id) == step.output_types[0] && LiesAs(id, layout)) {
        return storage;
      }
    }
    return kNoStorage;
  }

  // Where the step's output is in its first input, if it is a view of that.
  std::optional<Placement> ViewOf(const Step& step) const {
    if (step.inputs.empty()) return std::nullopt;
    Placement view = plan_.placements[step.inputs[0]];
    if (view.storage == kNoStorage) return std::nullopt;
    const auto& [dtype, shape] = program_.TypeOf(step.inputs[0]);
    if (const std::optional<Cut> cut = CutOf(step, shape);
        cut && !nests_.empty()) {
      const bool whole_rows = cut->axis == 2 && shape[0] == 1 &&
                              view.layout == Layout::kChannelsLast;
      if (!whole_rows && NestOf(step.outputs[0]).outer == kNoValue)
        return std::nullopt;
      view.offset +=
          cut->start * shape.Stride(cut->axis, view.layout) * SizeOf(dtype);
      return view;
    }
    const std::optional<Layout> layout = ViewLayout(step, shape, view.layout);
    if (!layout) return std::nullopt;
    view.layout = *layout;
    return view;
  }

  Nest NestOf(ValueId id) const {
    return id < std::ssize(nests_) ? nests_[id] : Nest{};
  }

  void PlaceOutputs(const Step& step, StepMemory& memory) {
    const ValueId first = step.outputs[0];
    if (plan_.placements[first].storage != kNoStorage) {
      // A concatenation, which its first input in place has taken.
      memory.is_view =
          std::ranges::count(step.As<op::Concat>()->placed, false) == 0;
    } else if (const std::optional<Placement> view = ViewOf(step)) {
      memory.is_view = true;
      Assign(first, *view);
    } else if (const Nest nest = NestOf(first); nest.outer != kNoValue) {
      if (plan_.placements[nest.outer].storage == kNoStorage) {
        const int storage =
            AddStorage({.bytes = program_.TypeOf(nest.outer).bytes()});
        memory.takes.push_back(storage);
        Assign(nest.outer, {storage, Layout::kChannelsLast});
      }
      Assign(first, {plan_.placements[nest.outer].storage,
                     Layout::kChannelsLast, nest.offset});
    } else {
      const Layout layout = ChooseLayout(step);
      int reused = StorageToOverwrite(step, layout);
      for (const ValueId id : step.outputs) {
        int storage = std::exchange(reused, kNoStorage);
        if (storage == kNoStorage) {
          storage = AddStorage({.bytes = program_.TypeOf(id).bytes()});
          memory.takes.push_back(storage);
          if (uses_[id] == 0) memory.frees.push_back(storage);
        }
        Assign(id, {storage, layout});
      }
    }
  }

  void PlaceStep(const Step& step) {
    StepMemory& memory = plan_.memory.emplace_back();
    PlaceOutputs(step, memory);
    for (const ValueId id : step.inputs) {
      const int storage = plan_.placements[id].storage;
      if (InArena(storage) && --pending_[storage] == 0) {
        memory.frees.push_back(storage);
      }
    }
  }

  bool CanBeOutput(ValueId id) const {
    return FillsArenaStorage(id) && LiesAs(id, plan_.layout);
  }

  ValueId AddCopy(ValueId from, Layout layout, int layer) {
    const TensorType type = program_.TypeOf(from);
    const ValueId copy = program_.AddValue(type);
    uses_.push_back(1);
    plan_.placements.emplace_back();
    program_.steps.push_back({.op = op::Copy{layout},
                              .output_types = {type},
                              .inputs = {from},
                              .outputs = {copy},
                              .layer = layer});
    PlaceStep(program_.steps.back());
    return copy;
  }

  Plan& plan_;
  const Layout images_;
  Program& program_;
  std::vector<int> uses_;     // By value.
  std::vector<Nest> nests_;   // By value, or empty.
  std::vector<int> pending_;  // By storage: the reads that are yet to come.
};

void LayOutArena(Plan& plan) {
  ArenaLayout arena;
  for (const StepMemory& memory : plan.memory) {
    for (const int taken : memory.takes) {
      Storage& storage = plan.storages[taken];
      if (storage.home != Storage::Home::kArena) continue;
      storage.position = arena.Take(storage.bytes);
    }
    for (const int freed : memory.frees) {
      arena.Give(plan.storages[freed].position, plan.storages[freed].bytes);
    }
  }
  plan.arena_bytes = arena.size();
}

}  // namespace

absl::StatusOr<Plan> Plan::Of(Program program, Layout layout, bool nests,
                              absl::Span<const Layout> input_layouts,
                              Layout images) {
  Plan plan = {.program = std::move(program), .layout = layout};
  Planner(plan, nests, images).PlaceAll(input_layouts);
  double outside = ConstantBytes(plan.program);
  double largest = 0;
  for (const Storage& storage : plan.storages) {
    const auto bytes = static_cast<double>(storage.bytes);
    if (storage.home == Storage::Home::kArena) {
      largest = std::max(largest, bytes);
    } else {
      outside += bytes;
    }
  }
  STRIDER_RETURN_IF_ERROR(
      CheckFits(outside + largest));  // So no sum overflows.
  LayOutArena(plan);
  STRIDER_RETURN_IF_ERROR(CheckFits(outside + plan.arena_bytes));
  return plan;
}

int64_t Plan::BytesOf(const std::vector<int>& storage_list) const {
  int64_t bytes = 0;
  for (const int storage : storage_list) bytes += storages[storage].bytes;
  return bytes;
}

}  // namespace strider::model
