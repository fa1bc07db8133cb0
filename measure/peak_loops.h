// Multiply-add loops that touch no memory, one pair for each instruction set.

#ifndef STRIDER_MEASURE_PEAK_LOOPS_H_
#define STRIDER_MEASURE_PEAK_LOOPS_H_

#include <cstdint>

namespace strider {

struct PeakLoop {
  // The result means nothing: it keeps the compiler from dropping the work.
  float (*run)(int32_t steps);
  int64_t operations_per_step;
};

struct PeakLoops {
  PeakLoop float32;
  PeakLoop int8;
};

}  // namespace strider

#endif  // STRIDER_MEASURE_PEAK_LOOPS_H_
