// Loops that do next to nothing but read: the limit for any pass over memory.

#ifndef STRIDER_MEASURE_READ_H_
#define STRIDER_MEASURE_READ_H_

#include <cstdint>

namespace strider {

// Returns a checksum of `size` floats, a multiple of 256.
using ReadKernel = int32_t (*)(const float* values, int64_t size);

// Which is faster depends on the processor and on where the data is.
struct ReadKernels {
  ReadKernel one_stream;
  ReadKernel four_streams;
};

}  // namespace strider

#endif  // STRIDER_MEASURE_READ_H_
