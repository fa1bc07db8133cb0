// All that a run of a model changes, so that engines can be shared.

#ifndef STRIDER_MODEL_RUNTIME_FRAME_H_
#define STRIDER_MODEL_RUNTIME_FRAME_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "strider/core/tensor.h"

namespace strider::model {

// For one thread at a time, and one device. It serves any engine, and grows to
// suit the largest, after which runs allocate nothing.
struct Frame {
  // The memory of an input, or from the inputs' count on, of an output.
  struct Extent {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    size_t argument = 0;
  };

  // If set, it is asked before each step whether to give up.
  const std::function<bool()>* cancelled = nullptr;

  Buffer arena;
  std::vector<ConstTensorView> in;  // Of the step that is running.
  std::vector<TensorView> out;
  std::vector<Extent> extents;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_FRAME_H_
