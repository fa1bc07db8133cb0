#include "strider/ops/cpu/panels.h"

#include <algorithm>
#include <bit>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

// A lanewise window holds a whole panel of channels for each tap, and beyond
// this it would threaten the limit on scratch memory.
constexpr int64_t kMaxLanewiseTaps = 16384;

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
int64_t NextPanelVectors(const KernelFamily& family, int64_t remaining) {
  if (remaining <= family.max_vectors) return remaining;
  if (remaining == family.best_vectors + 1) return CeilDiv(remaining, 2);
  return family.best_vectors;
}

void AddPanel(const KernelFamily& family, int64_t slice, int64_t first_channel,
              int64_t channels, int64_t words_per_channel,
              PanelLayout& layout) {
  const int64_t vectors = CeilDiv(channels, family.lanes);
  layout.panels.push_back({.kernel = family.by_vectors[vectors - 1],
                           .slice = slice,
                           .first_channel = first_channel,
                           .channels = channels,
                           .width = vectors * family.lanes,
                           .weight_offset = layout.weight_bytes});
  layout.weight_bytes +=
      layout.panels.back().width * words_per_channel * kWordBytes;
}

const KernelFamily& FamilyFor(const LanewiseKernels& kernels, int64_t group) {
  return kernels.by_log2_group[std::countr_zero(static_cast<uint64_t>(group))];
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
  const int64_t words =
      filter.depth() / layout.run_elements *
      CeilDiv(layout.run_elements * element_bytes, kWordBytes);
  for (int64_t group = 0; group < filter.groups; ++group) {
    const int64_t end = (group + 1) * filter.group_outputs;
    for (int64_t first = group * filter.group_outputs; first < end;) {
      const int64_t vectors =
          NextPanelVectors(kernels, CeilDiv(end - first, kernels.lanes));
      const int64_t channels = std::min(vectors * kernels.lanes, end - first);
      AddPanel(kernels, group, first, channels, words, layout);
      first += channels;
    }
  }
  layout.panels_per_slice =
      static_cast<int64_t>(layout.panels.size()) / filter.groups;
  return layout;
}

PanelLayout PanelLayout::ForLanewise(const ConvFilter& filter,
                                     const LanewiseKernels& kernels) {
  const KernelFamily& family = FamilyFor(kernels, filter.group_inputs);
  const int64_t width = int64_t{family.best_vectors} * family.lanes;
  PanelLayout layout = {
      .name = filter.group_inputs == 1 ? "depthwise" : "small_group",
      .lanewise = true,
      .element_bytes = sizeof(float),
      .joined_columns = false,
      .run_elements = width,
      .input_repeats = filter.group_outputs / filter.group_inputs,
      .slice_inputs = width,
      .panels_per_slice = 1};
  for (int64_t first = 0; first < filter.out_channels(); first += width) {
    AddPanel(family, first / width, first,
             std::min(width, filter.out_channels() - first), filter.depth(),
             layout);
  }
  return layout;
}

bool FitsLanewise(const ConvFilter& filter, const LanewiseKernels& kernels,
                  int64_t max_group) {
  if (filter.groups == 1 || filter.taps() > kMaxLanewiseTaps) return false;
  const int64_t group = filter.group_inputs;
  // A multiplier that fills a vector suits the GEMM kernels.
  if (group == 1) return filter.group_outputs < FamilyFor(kernels, 1).lanes;
  return group == filter.group_outputs && group <= max_group &&
         (group == 2 || group == 4 || group == 8) &&
         FamilyFor(kernels, group).max_vectors > 0;
}

}  // namespace strider::internal
