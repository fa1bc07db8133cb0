// Loops that do next to nothing but read: the limit for any pass over memory.

#ifndef STRIDER_BENCHMARKS_BANDWIDTH_READ_H_
#define STRIDER_BENCHMARKS_BANDWIDTH_READ_H_

#include <cstdint>

namespace strider {

// Each returns a checksum of `size` floats, a multiple of 256. Which is faster
// depends on the processor and on where the data is.
struct ReadKernels {
  int32_t (*one_stream)(const float* values, int64_t size);
  int32_t (*four_streams)(const float* values, int64_t size);
};

}  // namespace strider

#endif  // STRIDER_BENCHMARKS_BANDWIDTH_READ_H_
