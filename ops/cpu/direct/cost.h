// Estimates the cycles of direct convolution, on one core. Like the schemes'
// estimates, these depend on the shapes and the instruction set alone.

#ifndef STRIDER_OPS_CPU_DIRECT_COST_H_
#define STRIDER_OPS_CPU_DIRECT_COST_H_

#include "strider/core/shape.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/depth.h"

namespace strider::internal {

// Rough figures, from Zen 3. In a network, weights come from the last-level
// cache or from memory.
inline constexpr double kWeightBytesPerCycle = 6;
inline constexpr double kStagingCycles = 5;  // For each vector copied.

// `output` is as ConvFilter::Images() gives it. Infinite if the method cannot
// compute the filter. `extra_cycles` adds to those of each k-step.
double DirectCycles(const ConvFilter& filter, const Shape& output,
                    const GemmMethod& method, double extra_cycles = 0);

// Of the lanewise kernels, for floats that have to be spread.
double SpreadCycles(const ConvFilter& filter, const Shape& output,
                    int64_t lanes);

// For the choices that are made before the shape is known.
inline Shape TypicalOutput(const ConvFilter& filter) {
  return {1, filter.out_channels(), 32, 32};
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_COST_H_
