// One row of a workload: the shape of a convolution, and how often it occurs.

#ifndef STRIDER_BENCHMARKS_WORKLOADS_LAYER_H_
#define STRIDER_BENCHMARKS_WORKLOADS_LAYER_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "strider/core/shape.h"
#include "strider/ops/convolution_options.h"

namespace strider::bench {

// The members are named like a workload's columns. All are below 2^31.
struct Layer {
  // Whether the numbers, each valid alone, make a convolution together.
  absl::Status Validate() const;

  // Without a depth it is 2-D, and 1-D is a single row.
  bool has_depth() const { return d > 1 || kd > 1 || sd > 1 || pd > 0; }

  ConvolutionOptions options() const;
  Shape input_shape() const;
  Shape weights_shape() const;
  Shape output_shape() const;  // Of a valid layer.

  // Two for each multiply-add of the direct algorithm, with no inserted zeros.
  double operations() const;

  // In the style of the built-in names, such as "3x3s2g32_256to256_56".
  std::string DefaultName() const;

  friend bool operator==(const Layer&, const Layer&) = default;

  std::string name;
  int64_t n = 1;                // Batch.
  int64_t c = 0, h = 0, w = 0;  // Input channels and size.
  int64_t k = 0;                // Output channels.
  int64_t kh = 0, kw = 0;       // Kernel.
  int64_t sh = 1, sw = 1;       // Stride.
  int64_t ph = 0, pw = 0;  // Padding, or if transposed cropping, on each side.
  int64_t dh = 1, dw = 1;  // Dilation.
  int64_t groups = 1;
  int64_t count = 1;
  int64_t d = 1, kd = 1, sd = 1, pd = 0, dd = 1;  // The same, along the depth.
  int64_t transposed = 0;                         // Or 1.
  bool contiguous = false;  // Whatever the settings' layout. It has no column.
};

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_WORKLOADS_LAYER_H_
