// Finds the tensors that can lie inside others: a concatenation's inputs, which
// convolutions write in place, and slices of channels, which they read there.

#ifndef STRIDER_MODEL_RUNTIME_NESTING_H_
#define STRIDER_MODEL_RUNTIME_NESTING_H_

#include <cstdint>
#include <vector>

#include "strider/model/program/program.h"

namespace strider::model {

// Both tensors are channels-last.
struct Nest {
  ValueId outer = kNoValue;
  int64_t offset = 0;  // In bytes, from the outer's first element.
  int64_t pitch = 0;   // See Pitches: it is 0 for some whole rows.
};

// One for each value. Tells the convolutions their pitches, and each
// concatenation which of its inputs are in place.
std::vector<Nest> FindNests(Program& program);

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_NESTING_H_
