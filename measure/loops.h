// The loops that find the roofs, for each instruction set: multiply-adds that
// touch no memory, and loops that do next to nothing but read.

#ifndef STRIDER_MEASURE_LOOPS_H_
#define STRIDER_MEASURE_LOOPS_H_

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

struct AmxPeakLoop {
  PeakLoop int8;
};

// Returns a checksum of `size` floats, a multiple of 256.
using ReadKernel = int32_t (*)(const float* values, int64_t size);

// Which is faster depends on the processor and on where the data is.
struct ReadKernels {
  ReadKernel one_stream;
  ReadKernel four_streams;
};

}  // namespace strider

#endif  // STRIDER_MEASURE_LOOPS_H_
