// Where each value of a program lives, and in which layout.

#ifndef STRIDER_MODEL_RUNTIME_PLAN_H_
#define STRIDER_MODEL_RUNTIME_PLAN_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/program/program.h"

namespace strider::model {

// Bytes that one value holds, and after it those that overwrite or view it.
struct Storage {
  enum class Home { kArena, kInput, kOutput };

  Home home = Home::kArena;
  int64_t position = 0;  // An offset in the arena, or which input or output.
  int64_t bytes = 0;
};

inline constexpr int kNoStorage = -1;  // That of a constant.

struct Placement {
  int storage = kNoStorage;
  Layout layout = Layout::kContiguous;
  int64_t offset = 0;  // In the storage, which may hold a larger tensor.
};

struct StepMemory {
  bool is_view = false;    // Then there is nothing to run.
  std::vector<int> takes;  // Storages.
  std::vector<int> frees;
};

struct Plan {
  // `layout` is that of the outputs, and of the inputs unless there is one in
  // `input_layouts` for each. Fails if the machine has too little memory for
  // them, the arena and the weights.
  // With `nests`, tensors may lie inside others; see nesting.h.
  // `images` is what the steps get that are best channels-last on a CPU.
  static absl::StatusOr<Plan> Of(Program program, Layout layout,
                                 bool nests = false,
                                 absl::Span<const Layout> input_layouts = {},
                                 Layout images = Layout::kChannelsLast);

  int64_t BytesOf(const std::vector<int>& storage_list) const;

  // With steps added for the outputs that have to be copied.
  Program program;
  Layout layout = Layout::kContiguous;
  std::vector<Storage> storages;
  std::vector<Placement> placements;  // By value.
  std::vector<StepMemory> memory;     // By step.
  int64_t arena_bytes = 0;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_PLAN_H_
