#include "strider/ops/cpu/direct/panels.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/core/isa.h"

namespace strider::internal {
namespace {

using enum GemmKernels::Family;

// A lanewise window holds a whole vector for each of its products, and beyond
// this it would threaten the limit on scratch memory.
constexpr int64_t kMaxLanewiseDepth = 16384;
constexpr int64_t kMaxSpreadInputs = 16;

// Images have at most four channels.
constexpr int64_t kMaxFirstLayerChannels = 4;

// AMX's panels may be of any width. This much is worth a call, and is soon
// prefetched.
constexpr int64_t kAmxPanelBytes = int64_t{96} << 10;

const char* GemmName(const ConvFilter& filter, const GemmMethod& method) {
  if (method.banded) return "small_group";
  if (method.kernels->family == kDots) return "few_outputs";
  if (filter.taps() == 1) return "pointwise";
  if (filter.groups == 1 && filter.x.dilation == 1 &&
      filter.group_inputs <= kMaxFirstLayerChannels) {
    return "first_layer";
  }
  return "general";
}

// Avoids leaving one vector for last, whose tile would load more than it sums.
int64_t NextPanelVectors(const GemmMethod& method, int64_t vector_bytes,
                         int64_t remaining) {
  const GemmKernels& kernels = *method.kernels;
  if (method.banded) return 1;
  if (kernels.family == kAmx) {
    const int64_t most = std::clamp<int64_t>(
        std::bit_floor<uint64_t>(kAmxPanelBytes / vector_bytes), 2,
        kMaxAmxStrips);
    return std::min(remaining,
                    RoundUp(CeilDiv(remaining, CeilDiv(remaining, most)), 2));
  }
  if (remaining <= kernels.max_vectors) return remaining;
  if (remaining == kernels.best_vectors + 1) return CeilDiv(remaining, 2);
  return kernels.best_vectors;
}

// A filter of one row would fill half of each lane of two rows.
bool PairsColumns(const ConvFilter& filter, const LanewiseKernels& kernels) {
  return kernels.paired_columns != nullptr && filter.y.kernel == 1 &&
         filter.x.kernel > 2 && filter.x.stride <= 2 && filter.x.dilation == 1;
}

void AddPanel(Panel panel, int64_t bytes, PanelLayout& layout) {
  panel.weight_offset = layout.weight_bytes;
  layout.panels.push_back(panel);
  layout.max_width = std::max(layout.max_width, panel.width);
  layout.weight_bytes += bytes;
}

}  // namespace

PanelLayout PanelLayout::ForGemm(const ConvFilter& filter,
                                 const GemmMethod& method) {
  const GemmKernels& kernels = *method.kernels;
  const Depth depth(filter, method);
  const int64_t slices = method.banded ? 1 : filter.groups;
  PanelLayout layout = {
      .name = absl::StrCat(GemmName(filter, method), kernels.suffix, "/",
                           IsaName(kernels.isa)),
      .gemm = method,
      .depth = depth,
      .run_offsets = depth.Offsets(),
      .k_steps = depth.k_steps(),
      .slice_bytes = depth.blocks != 0
                         ? depth.blocks * depth.block_bytes
                         : filter.in_channels() / slices * depth.element_bytes,
      .patch_planes = kernels.scaled ? 1 : kernels.planes};
  const int64_t trailers = depth.runs * depth.blocks * depth.trailer_steps;
  const int64_t vector_bytes =
      kernels.lanes *
      ((layout.k_steps - trailers) * depth.step_bytes * kernels.planes +
       trailers * kLaneBytes);
  if (kernels.family != kRegisters) layout.strip_bytes = vector_bytes;
  // Joined phases of different rows lie apart in the output. Where no lane is
  // lost by it, no panel spans two.
  const int64_t outputs = filter.out_channels() / slices;
  const int64_t adjacent = outputs / (filter.z.phases * filter.y.phases);
  layout.adjacent_outputs =
      adjacent == outputs || adjacent % kernels.lanes == 0;
  const int64_t phase = outputs / filter.phases();
  layout.panels_keep_to_phases = phase % (int64_t{2} * kernels.lanes) == 0;
  const int64_t run = layout.panels_keep_to_phases ? phase
                      : layout.adjacent_outputs    ? adjacent
                                                   : outputs;
  for (int64_t end = run; end <= filter.out_channels(); end += run) {
    for (int64_t first = end - run; first < end;) {
      const int64_t vectors = NextPanelVectors(
          method, vector_bytes, CeilDiv(end - first, kernels.lanes));
      Panel panel = {
          kernels.by_vectors[std::min<int64_t>(vectors, kMaxPanelVectors) - 1],
          first / outputs, first,
          std::min(vectors * kernels.lanes, end - first),
          vectors * kernels.lanes};
      if (method.banded) {
        panel.first_input = std::min(InputsOf(filter, {first, 1}).begin,
                                     filter.in_channels() - depth.inputs);
      }
      AddPanel(panel, vectors * vector_bytes, layout);
      first += panel.channels;
    }
  }
  layout.panels_per_slice = std::ssize(layout.panels) / slices;
  return layout;
}

PanelLayout PanelLayout::ForLanewise(const ConvFilter& filter,
                                     const LanewiseKernels& kernels) {
  const bool diagonal = IsDiagonal(filter, kernels);
  const Kernel kernel = diagonal
                            ? kernels.by_log2_group[std::countr_zero(
                                  static_cast<uint64_t>(filter.group_inputs))]
                            : nullptr;
  const int64_t width = kernels.lanes;
  const int64_t vector_bytes = width * kLaneBytes;
  PanelLayout layout = {
      .name =
          absl::StrCat(filter.group_inputs == 1 ? "depthwise" : "small_group",
                       kernels.suffix, "/", IsaName(kernels.isa)),
      .lanewise = &kernels,
      .spreads = !diagonal,
      .pairs_columns = PairsColumns(filter, kernels),
      .run_offsets = {0},
      .k_steps = diagonal ? filter.taps() : filter.depth(),
      .slice_bytes = (diagonal ? 1 : filter.group_inputs) * vector_bytes,
      .panels_per_slice = 1};
  const int64_t window_lanes =
      layout.pairs_columns ? LanesOfRow(filter)
                           : LanesOfColumn(filter, kernels) * filter.x.kernel;
  // A window may start anywhere in a lane, with other weights for each start.
  const int64_t vectors =
      kernels.rows_per_lane == 1
          ? filter.depth()
          : kernels.rows_per_lane * filter.z.kernel * window_lanes;
  for (int64_t first = 0; first < filter.out_channels(); first += width) {
    AddPanel({kernel, first / width, first,
              std::min(width, filter.out_channels() - first), width},
             vectors * vector_bytes, layout);
  }
  return layout;
}

bool FitsLanewise(const ConvFilter& filter, const LanewiseKernels& kernels) {
  if (filter.groups == 1 || filter.depth() > kMaxLanewiseDepth) return false;
  const int64_t most_inputs = kernels.rows_per_lane == 1 ? kMaxSpreadInputs : 1;
  // A group that fills a vector suits the GEMM kernels.
  return IsDiagonal(filter, kernels) || (filter.group_inputs <= most_inputs &&
                                         filter.group_outputs < kernels.lanes);
}

bool IsDiagonal(const ConvFilter& filter, const LanewiseKernels& kernels) {
  const auto group = static_cast<uint64_t>(filter.group_inputs);
  return filter.group_inputs == filter.group_outputs &&
         (group == 1 ||
          (group <= 8 && std::has_single_bit(group) &&
           kernels.by_log2_group[std::countr_zero(group)] != nullptr));
}

int64_t LanesOfColumn(const ConvFilter& filter,
                      const LanewiseKernels& kernels) {
  return CeilDiv(filter.y.kernel + kernels.rows_per_lane - 1,
                 kernels.rows_per_lane);
}

int64_t LanesOfRow(const ConvFilter& filter) { return filter.x.kernel / 2 + 1; }

int64_t PhasesOfRow(int64_t taps, int64_t stride, int64_t dilation) {
  return taps > 1 && stride == 1 && dilation <= kMaxRowPhases ? dilation : 1;
}

SlidingKernel SlidingKernelFor(const LanewiseKernels& kernels, int64_t taps,
                               int64_t stride, int64_t dilation) {
  const bool fixed =
      taps % 2 == 1 && taps <= 7 && stride <= 2 && (dilation == 1 || taps == 1);
  return fixed ? kernels.sliding.by_width_and_stride[taps / 2][stride - 1]
               : kernels.sliding.any;
}

}  // namespace strider::internal
