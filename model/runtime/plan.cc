#include "strider/model/runtime/plan.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "strider/core/cpu.h"
#include "strider/core/status_macros.h"
#include "strider/model/runtime/arena.h"
#include "strider/ops/nn/movement.h"

namespace strider::model {
namespace {

// A system that overcommits would grant more, and then kill the process.
absl::Status CheckFits(double bytes) {
  const auto limit = static_cast<double>(UsableMemoryBytes());
  if (bytes <= limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the model needs at least %.1f GiB of memory at this input shape, but "
      "there are %.1f GiB",
      bytes / 0x1p30, limit / 0x1p30));
}

// Packed weights are kept as they came, too.
double WeightBytes(const Program& program) {
  double bytes = 0;
  absl::flat_hash_set<const Constant*> resident;
  for (const Step& step : program.steps) {
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      if (step.inputs[i] == kNoValue) continue;
      const ConstantPtr& constant = program.values[step.inputs[i]].constant;
      if (!constant) continue;
      if (i >= step.binding.first_packed_input) {
        bytes += 2.0 * constant->type.bytes();
      } else if (resident.insert(constant.get()).second) {
        bytes += constant->type.bytes();
      }
    }
  }
  return bytes;
}

class Planner {
 public:
  explicit Planner(Plan& plan)
      : plan_(plan), program_(plan.program), uses_(program_.CountUses()) {
    plan_.placements.resize(program_.values.size());
  }

  void PlaceAll() {
    for (int i = 0; i < std::ssize(program_.inputs); ++i) {
      const ValueId id = program_.inputs[i];
      const int storage =
          AddStorage({Storage::Home::kInput, i, program_.TypeOf(id).bytes()});
      Assign(id, {storage, plan_.layout});
    }
    std::vector<int> layer_of(program_.values.size(), kNoLayer);
    for (const Step& step : program_.steps) {
      PlaceStep(step);
      for (const ValueId id : step.outputs) layer_of[id] = step.layer;
    }
    for (int i = 0; i < std::ssize(program_.outputs); ++i) {
      ValueId& id = program_.outputs[i];
      if (!CanBeOutput(id)) id = AddCopy(id, layer_of[id]);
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

  Placement PlacementOf(const Step& step, int input) const {
    return input < std::ssize(step.inputs) && step.inputs[input] != kNoValue
               ? plan_.placements[step.inputs[input]]
               : Placement{};
  }

  bool InArena(int storage) const {
    return storage != kNoStorage &&
           plan_.storages[storage].home == Storage::Home::kArena;
  }

  bool LiesAs(ValueId id, Layout layout) const {
    return plan_.placements[id].layout == layout ||
           LayoutsAgree(program_.TypeOf(id).shape);
  }

  // Channels-last wins, but an input whose layouts agree has the least say.
  Layout ChooseLayout(const Step& step) const {
    if (step.binding.layout) return *step.binding.layout;
    const int rank = step.binding.outputs[0].shape.rank();
    Layout layout = Layout::kContiguous;
    bool decided = false;
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const Placement input = PlacementOf(step, i);
      if (input.storage == kNoStorage) continue;
      const Shape& shape = program_.TypeOf(step.inputs[i]).shape;
      if (shape.rank() != rank || (decided && LayoutsAgree(shape))) continue;
      layout = input.layout;
      decided = !LayoutsAgree(shape);
      if (decided && layout == Layout::kChannelsLast) break;
    }
    return layout;
  }

  // That of an input which nothing else will read.
  int StorageToOverwrite(const Step& step, Layout layout) const {
    for (const int i : step.binding.in_place) {
      const int storage = PlacementOf(step, i).storage;
      if (InArena(storage) && pending_[storage] == 1 &&
          program_.TypeOf(step.inputs[i]) == step.binding.outputs[0] &&
          LiesAs(step.inputs[i], layout)) {
        return storage;
      }
    }
    return kNoStorage;
  }

  void PlaceStep(const Step& step) {
    StepMemory& memory = plan_.memory.emplace_back();
    const Placement first = PlacementOf(step, 0);
    std::optional<Layout> relabelled;
    if (step.binding.relabel && first.storage != kNoStorage) {
      relabelled = step.binding.relabel(first.layout);
    }
    memory.relabels = relabelled.has_value();
    const Layout layout = relabelled ? *relabelled : ChooseLayout(step);
    int reused = relabelled ? first.storage : StorageToOverwrite(step, layout);
    for (const ValueId id : step.outputs) {
      int storage = std::exchange(reused, kNoStorage);
      if (storage == kNoStorage) {
        storage = AddStorage({.bytes = program_.TypeOf(id).bytes()});
        memory.takes.push_back(storage);
        if (uses_[id] == 0) memory.frees.push_back(storage);
      }
      Assign(id, {storage, layout});
    }
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const int storage = PlacementOf(step, i).storage;
      if (InArena(storage) && --pending_[storage] == 0) {
        memory.frees.push_back(storage);
      }
    }
  }

  bool CanBeOutput(ValueId id) const {
    return InArena(plan_.placements[id].storage) && LiesAs(id, plan_.layout);
  }

  ValueId AddCopy(ValueId from, int layer) {
    const TensorType type = program_.TypeOf(from);
    const ValueId copy = program_.AddValue({.type = type});
    uses_.push_back(1);
    plan_.placements.emplace_back();
    const auto run = [](const KernelArgs& args) {
      return nn::Copy(args.context, args.in[0], args.out[0]);
    };
    program_.steps.push_back(
        {.layer = layer,
         .binding = {.outputs = {type}, .run = run, .layout = plan_.layout},
         .inputs = {from},
         .outputs = {copy}});
    PlaceStep(program_.steps.back());
    return copy;
  }

  Plan& plan_;
  Program& program_;
  std::vector<int> uses_;     // By value.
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

absl::StatusOr<Plan> Plan::Of(Program program, Layout layout) {
  Plan plan = {.program = std::move(program), .layout = layout};
  Planner(plan).PlaceAll();
  double outside = WeightBytes(plan.program);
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
