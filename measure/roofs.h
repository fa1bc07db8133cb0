// Measures the most that this machine's processor can do: multiply-adds in
// registers, and reading memory. Other work on the machine can only lower a
// measurement, so each roof is the best of many short ones.

#ifndef STRIDER_MEASURE_ROOFS_H_
#define STRIDER_MEASURE_ROOFS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/measure/loops.h"

namespace strider {

struct Bandwidth {
  int64_t bytes = 0;  // Read over and over.
  double bytes_per_second = 0;
};

// Of all of a context's threads together.
struct Roofs {
  double float32 = 0;  // Multiplies plus adds a second.
  double int8 = 0;
  std::vector<Bandwidth> bandwidths;  // From the nearest cache to main memory.
};

// Takes about a second and 256 MiB.
absl::StatusOr<Roofs> MeasureRoofs(Context& context);

// One core's operations a second, over a few milliseconds.
double SamplePeak(Isa isa, bool int8);

// Shares out the reading of `values`, whose size is a multiple of 256.
absl::Status ReadInParallel(Context& context, ReadKernel kernel,
                            absl::Span<const float> values);

}  // namespace strider

#endif  // STRIDER_MEASURE_ROOFS_H_
