#include "strider/ops/cpu/direct/panels.h"

#include <algorithm>
#include <bit>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

// A lanewise window holds a whole panel of channels for each tap, and beyond
// this it would threaten the limit on scratch memory.
constexpr int64_t kMaxLanewiseTaps = 16384;

// A larger one leaves too few pixels in each phase of a row to fill a tile.
constexpr int64_t kMaxSlidingDilation = 8;

// Images have at most four channels.
constexpr int64_t kMaxFirstLayerChannels = 4;

const char* GemmName(const ConvFilter& filter, bool joined_columns) {
  if (filter.taps() == 1) return "pointwise";
  if (joined_columns && filter.group_inputs <= kMaxFirstLayerChannels) {
    return "first_layer";
  }
  return "general";
}

// Avoids leaving one vector for last, whose tile would load more than it sums.
int64_t NextPanelVectors(const GemmKernels& family, int64_t remaining) {
  if (remaining <= family.max_vectors) return remaining;
  if (remaining == family.best_vectors + 1) return CeilDiv(remaining, 2);
  return family.best_vectors;
}

void AddPanel(Panel panel, int64_t k_steps, PanelLayout& layout) {
  panel.weight_offset = layout.weight_bytes;
  layout.panels.push_back(panel);
  layout.weight_bytes += panel.width * k_steps * kLaneBytes;
}

SlidingKernel SlidingKernelFor(const ConvFilter& filter,
                               const LanewiseKernels& kernels) {
  const FilterAxis& x = filter.x;
  const bool slides = filter.out_channels() == filter.groups &&
                      filter.groups % kernels.lanes == 0 &&
                      (x.kernel == 3 || x.kernel == 5 || x.kernel == 7) &&
                      (x.stride == 1 || (x.stride == 2 && x.dilation == 1)) &&
                      x.dilation <= kMaxSlidingDilation;
  return slides ? kernels.sliding
                      .by_width_and_stride[x.kernel / 2 - 1][x.stride - 1]
                : nullptr;
}

}  // namespace

PanelLayout PanelLayout::ForGemm(const ConvFilter& filter,
                                 const GemmKernels& kernels,
                                 int64_t element_bytes) {
  const bool joined = filter.groups == 1 && filter.x.dilation == 1;
  PanelLayout layout = {
      .name = GemmName(filter, joined),
      .lanewise = false,
      .element_bytes = element_bytes,
      .joined_columns = joined,
      .run_elements = filter.group_inputs * (joined ? filter.x.kernel : 1),
      .input_repeats = 1,
      .slice_inputs = filter.group_inputs};
  layout.k_steps = filter.depth() / layout.run_elements *
                   CeilDiv(layout.run_elements * element_bytes, kLaneBytes);
  // Joined phases of different rows lie apart in the output. Where no lane is
  // lost by it, no panel spans two.
  const int64_t adjacent =
      filter.group_outputs / (filter.z.phases * filter.y.phases);
  layout.adjacent_outputs =
      adjacent == filter.group_outputs || adjacent % kernels.lanes == 0;
  const int64_t run = layout.adjacent_outputs ? adjacent : filter.group_outputs;
  for (int64_t end = run; end <= filter.out_channels(); end += run) {
    const int64_t group = (end - 1) / filter.group_outputs;
    for (int64_t first = end - run; first < end;) {
      const int64_t vectors =
          NextPanelVectors(kernels, CeilDiv(end - first, kernels.lanes));
      const int64_t channels = std::min(vectors * kernels.lanes, end - first);
      AddPanel({kernels.by_vectors[vectors - 1], group, first, channels,
                vectors * kernels.lanes},
               layout.k_steps, layout);
      first += channels;
    }
  }
  layout.panels_per_slice =
      static_cast<int64_t>(layout.panels.size()) / filter.groups;
  return layout;
}

PanelLayout PanelLayout::ForLanewise(const ConvFilter& filter,
                                     const LanewiseKernels& kernels) {
  const Kernel kernel = kernels.by_log2_group[std::countr_zero(
      static_cast<uint64_t>(filter.group_inputs))];
  const int64_t width = kernels.lanes;
  PanelLayout layout = {
      .name = filter.group_inputs == 1 ? "depthwise" : "small_group",
      .lanewise = true,
      .element_bytes = sizeof(float),
      .joined_columns = false,
      .run_elements = 1,
      .k_steps = filter.taps(),
      .input_repeats = filter.group_outputs / filter.group_inputs,
      .slice_inputs = width,
      .panels_per_slice = 1,
      .adjacent_outputs = true,
      .sliding = SlidingKernelFor(filter, kernels)};
  for (int64_t first = 0; first < filter.out_channels(); first += width) {
    AddPanel({kernel, first / width, first,
              std::min(width, filter.out_channels() - first), width},
             filter.depth(), layout);
  }
  return layout;
}

bool FitsLanewise(const ConvFilter& filter, const LanewiseKernels& kernels,
                  int64_t max_group) {
  if (filter.groups == 1 || filter.taps() > kMaxLanewiseTaps) return false;
  const int64_t group = filter.group_inputs;
  // A multiplier that fills a vector suits the GEMM kernels.
  if (group == 1) return filter.group_outputs < kernels.lanes;
  return group == filter.group_outputs && group <= max_group &&
         (group == 2 || group == 4 || group == 8);
}

}  // namespace strider::internal
