#include "strider/ops/cpu/direct/cost.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

using enum GemmKernels::Family;

// Bands take every channel into each patch, and AMX reads past the end of one.
// With windows up to this size, both stay within the limit on scratch.
constexpr int64_t kMaxWindowBytes = int64_t{128} << 10;

// For each vector of sums.
constexpr double kEpilogueCycles = 3;
constexpr double kAddUpCycles = 10;  // Of a row of dot products.
constexpr double kBlockKSteps = 4;   // To add a scaled block to its total.
constexpr double kAmxEpilogueCycles = 6;
constexpr double kAmxBlockCycles = 10;

constexpr double kBlockStagingCycles = 14;  // For each pixel.
constexpr double kAmxCallCycles = 500;
// More of a patch than this, and AMX's weights are streamed again.
constexpr double kPatchBytes = 1 << 20;

double Real(int64_t count) { return static_cast<double>(count); }

// The share of AMX's rows that are outputs; see RowGroup.
double TileFill(const ConvFilter& filter, const Shape& output) {
  const auto fill = [](int64_t rows) {
    return Real(rows) / Real(RoundUp(rows, 16));
  };
  if (filter.taps() == 1) return fill(output[0] * output[2] * output[3]);
  if (filter.x.stride > 1 || filter.y.stride > 1) return fill(output[3]);
  const int64_t width = output[3] + filter.x.span() - 1;
  return std::max(fill(output[3]),
                  Real(output[3]) / Real(width) * fill(output[2] * width));
}

// For each output pixel.
double StagedPixels(const ConvFilter& filter) {
  return Real(filter.z.kernel * std::min(filter.y.stride, filter.y.kernel) *
              std::min(filter.x.stride, filter.x.kernel));
}

bool Computes(const ConvFilter& filter, const GemmMethod& method,
              const Depth& depth) {
  const GemmKernels& kernels = *method.kernels;
  if (kernels.family == kDots &&
      (depth.run_bytes < kernels.step_bytes || filter.phases() > 1))
    return false;
  if (method.banded) {
    return kernels.family != kDots && filter.groups > 1 &&
           filter.in_channels() * filter.taps() * kernels.element_bytes <=
               kMaxWindowBytes;
  }
  return kernels.family != kAmx ||
         depth.runs * std::max<int64_t>(depth.run_bytes, 256) <=
             kMaxWindowBytes;
}

}  // namespace

double DirectCycles(const ConvFilter& filter, const Shape& output,
                    const GemmMethod& method, double extra_cycles) {
  const GemmKernels& kernels = *method.kernels;
  const Depth depth(filter, method);
  if (!Computes(filter, method, depth))
    return std::numeric_limits<double>::infinity();
  const double pixels = Real(output[0] * output[2] * output[3]);
  const int64_t slices = method.banded
                             ? CeilDiv(filter.out_channels(), kernels.lanes)
                             : filter.groups;
  const int64_t vectors =
      method.banded ? 1 : CeilDiv(filter.group_outputs, kernels.lanes);
  const double blocks = kernels.scaled ? Real(depth.runs * depth.blocks) : 0;
  const double k_steps = Real(depth.k_steps()) - blocks;
  const double step_cycles = kernels.cycles_per_k_step + extra_cycles;

  // For one vector of one pixel.
  double cycles =
      (k_steps + blocks * kBlockKSteps) * step_cycles + kEpilogueCycles;
  double passes = 1;
  double calls = 0;
  if (kernels.family == kDots) {
    cycles =
        k_steps * step_cycles +
        kAddUpCycles / Real(std::min<int64_t>(vectors, kernels.best_vectors));
  } else if (kernels.family == kAmx) {
    // With one strip, a product waits for its loads.
    const double products = k_steps * step_cycles * (vectors == 1 ? 1.5 : 1);
    cycles = (products + blocks * kAmxBlockCycles + kAmxEpilogueCycles) /
             TileFill(filter, output);
    const double window_planes = kernels.scaled ? 1 : kernels.planes;
    const auto pixel_bytes =
        Real(depth.run_bytes / depth.run_taps) * window_planes;
    passes =
        std::ceil(pixels * StagedPixels(filter) * pixel_bytes / kPatchBytes);
    // A panel has two strips at least, and the next is being prefetched.
    if (passes > 1 &&
        k_steps * Real(depth.step_bytes * kernels.planes * kernels.lanes) * 4 >
            kPatchBytes / 2)
      cycles *= 2;
    calls = Real(slices) * kAmxCallCycles;
  }
  const double weight_bytes =
      k_steps * Real(depth.step_bytes * kernels.planes * kernels.lanes);
  if (weight_bytes * Real(vectors) < kPatchBytes) passes = 1;

  const double lanes = kernels.family == kDots
                           ? Real(kernels.step_bytes / kLaneBytes)
                           : kernels.lanes;
  const double input_vectors = Real(filter.in_channels()) / lanes;
  const double copying =
      filter.taps() == 1
          ? 0
          : input_vectors * kStagingCycles *
                Real(std::min(kernels.element_bytes * kernels.planes, 4)) /
                kLaneBytes;
  const double converting =
      input_vectors * kernels.convert_cycles +
      Real(filter.groups * depth.blocks) * kBlockStagingCycles;
  return calls + pixels * StagedPixels(filter) * (copying + converting) +
         Real(slices * vectors) *
             std::max(pixels * cycles,
                      passes * weight_bytes / kWeightBytesPerCycle);
}

double SpreadCycles(const ConvFilter& filter, const Shape& output,
                    int64_t lanes) {
  const double picks = Real(CeilDiv(InputsOf(filter, {0, lanes}).size, lanes));
  const double per_input =
      0.53 * Real(filter.taps()) + StagedPixels(filter) * (3 + 1.5 * picks);
  return Real(output[0] * output[2] * output[3]) *
         Real(CeilDiv(filter.out_channels(), lanes)) *
         (Real(filter.group_inputs) * per_input + kEpilogueCycles);
}

}  // namespace strider::internal
