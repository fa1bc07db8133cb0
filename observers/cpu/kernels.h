// The inner loops of the observers, compiled once per instruction set. Each
// call takes fewer than 2^31 values.

#ifndef STRIDER_OBSERVERS_CPU_KERNELS_H_
#define STRIDER_OBSERVERS_CPU_KERNELS_H_

#include <cstdint>

namespace strider {

// Floats in the widest vector of any instruction set.
inline constexpr int kMaxLanes = 16;

// Successive values go to different copies of a histogram, so that a run of
// equal ones, such as ReLU's zeros, does not wait on one counter.
inline constexpr int kTallies = 4;

struct FloatMatrix {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

struct ObserverKernels {
  // These store the least and greatest finite value of each row or column
  // (+inf and -inf if it has none), and return how many values are not finite.
  // For columns, `min` and `max` need room for a multiple of kMaxLanes.
  int64_t (*row_ranges)(const FloatMatrix& matrix, float* min, float* max);
  int64_t (*column_ranges)(const FloatMatrix& matrix, float* min, float* max);

  int64_t (*count_nans)(const float* values, int64_t size);

  // Increments tallies[i % kTallies * stride + BinOf(values[i])], for a range
  // where BinsFitFloat(). Values outside it go to the extra bin `bins`.
  void (*tally)(const float* values, int64_t size, float min, float max,
                int bins, uint16_t* tallies, int64_t stride);
};

}  // namespace strider

#endif  // STRIDER_OBSERVERS_CPU_KERNELS_H_
