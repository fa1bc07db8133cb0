// How a GEMM kernel walks the depth of a convolution: how a pixel's channels
// lie in the patch, and how they fall into k-steps.

#ifndef STRIDER_OPS_CPU_DIRECT_DEPTH_H_
#define STRIDER_OPS_CPU_DIRECT_DEPTH_H_

#include <cstdint>
#include <vector>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/gemm/kernel.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {

struct GemmMethod {
  friend auto operator<=>(const GemmMethod&, const GemmMethod&) = default;

  const GemmKernels* kernels = nullptr;
  // If so, each panel is a vector of outputs, whatever their groups, and reads
  // the band of inputs that those groups have. Its other weights are zero,
  // which only integers can ignore.
  bool banded = false;
};

// The input channels that these outputs read.
Range InputsOf(const ConvFilter& filter, Range outputs);

// A run is what lies side by side in a window: a tap's channels or, if the
// columns are joined, those of a whole row of the kernel.
struct Depth {
  Depth() = default;
  Depth(const ConvFilter& filter, const GemmMethod& method);

  // The offset of each of a run's k-steps. The last may overlap the one before.
  std::vector<int32_t> Offsets() const;

  // For each element of each of those k-steps: its index among the run's
  // channels, or -1 if its weight is to be zero.
  std::vector<int32_t> Sources() const;

  bool IsTrailer(int64_t step) const {
    return block_steps != 0 &&
           step % (block_steps + trailer_steps) >= block_steps;
  }

  int64_t k_steps() const { return runs * run_steps; }

  int64_t inputs = 0;  // Of a tap.
  int64_t element_bytes = 0;
  int64_t run_taps = 1;
  int64_t runs = 0;
  int64_t run_bytes = 0;  // In whole lanes.
  int64_t run_steps = 0;
  int64_t step_bytes = 0;

  // Where a tap's channels are scaled or padded, they are staged in blocks of
  // one size. Otherwise all of these are 0.
  int64_t blocks = 0;
  int64_t block_elements = 0;
  int64_t block_bytes = 0;
  // These two only if they are scaled; see GemmKernels.
  int64_t block_steps = 0;
  int64_t trailer_steps = 0;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_DEPTH_H_
