// Which kernel family computes a filter, and how its output channels are cut
// into panels, each as wide as a register tile.

#ifndef STRIDER_OPS_CPU_DIRECT_PANELS_H_
#define STRIDER_OPS_CPU_DIRECT_PANELS_H_

#include <cstdint>
#include <vector>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {

struct Panel {
  Kernel kernel;
  int64_t slice;
  int64_t first_channel;
  int64_t channels;
  int64_t width;           // `channels`, rounded up to whole vectors.
  int64_t weight_offset;   // In bytes.
  Range extra_steps = {};  // In the layout's list.
};

// The channels fall into slices that share no input: the groups for GEMM
// kernels, and single panels for lanewise ones.
struct PanelLayout {
  // For GEMM kernels on elements of 1, 2 or 4 bytes.
  static PanelLayout ForGemm(const ConvFilter& filter,
                             const GemmKernels& kernels, int64_t element_bytes);
  // Requires FitsLanewise().
  static PanelLayout ForLanewise(const ConvFilter& filter,
                                 const LanewiseKernels& kernels);

  int64_t slices() const {
    return static_cast<int64_t>(panels.size()) / panels_per_slice;
  }

  // "pointwise", "first_layer", "general", "small_group" or "depthwise".
  const char* name;
  bool lanewise;
  int64_t element_bytes;
  // Whether a whole row of the kernel is one run, being adjacent in memory.
  bool joined_columns;
  // The last lane of a run may reach past it, where the weights are zero.
  int64_t run_elements;
  int64_t k_steps;
  // For a depthwise multiplier: how many times kernels see each input channel.
  int64_t input_repeats;
  int64_t slice_inputs;  // Input channels as kernels see them, repeats and all.
  int64_t panels_per_slice;
  // Whether each panel's channels are adjacent in a channels-last output.
  bool adjacent_outputs;
  SlidingKernel sliding;  // Null unless one suits the filter.
  std::vector<Panel> panels;
  int64_t weight_bytes;
  std::vector<int32_t> extra_steps;  // See KernelArgs.
};

// Whether the filter has groups of at most `max_group` channels that the
// lanewise kernels can compute. `max_group` is at most their lanes.
bool FitsLanewise(const ConvFilter& filter, const LanewiseKernels& kernels,
                  int64_t max_group);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PANELS_H_
