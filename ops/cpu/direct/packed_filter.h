// Weights in the order in which kernels read them; see KernelArgs, SlidingRow
// and LanewiseKernels.

#ifndef STRIDER_OPS_CPU_DIRECT_PACKED_FILTER_H_
#define STRIDER_OPS_CPU_DIRECT_PACKED_FILTER_H_

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/arithmetic.h"
#include "strider/core/memory.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/panels.h"

namespace strider::internal {

struct PackedFilter {
  // What is unused stays zero.
  static absl::StatusOr<PackedFilter> Zeros(PanelLayout layout) {
    STRIDER_ASSIGN_OR_RETURN(Buffer weights,
                             Buffer::Allocate(layout.weight_bytes));
    std::memset(weights.data(), 0, weights.size());
    return PackedFilter{std::move(layout), std::move(weights)};
  }

  template <typename T>
  T* PanelWeights(const Panel& panel) {
    return reinterpret_cast<T*>(weights.data() + panel.weight_offset);
  }

  PanelLayout layout;
  Buffer weights;
};

// The packers read `weight(out_channel, index)`, where the index counts the
// channel's weights in channels-last order: [slice][row][column][input
// channel].

// One strip, from output channel `first`. `part(weight, plane)` is what a plane
// holds of a weight. For scaled kernels, `trailer(out_channel, i)` is float i
// of all that channel's trailers.
template <typename T, typename Source, typename Part, typename Trailer>
void PackStrip(const ConvFilter& filter, const PanelLayout& layout,
               const Panel& panel, int64_t first, int64_t width,
               const std::vector<int32_t>& sources, const Source& weight,
               const Part& part, const Trailer& trailer, T* packed) {
  constexpr int64_t kPerLane = kLaneBytes / sizeof(T);
  const Depth& depth = layout.depth;
  const int planes = layout.gemm.kernels->planes;
  const int64_t per_step = depth.step_bytes / sizeof(T);
  const int64_t run = filter.group_inputs * depth.run_taps;
  const int64_t channels =
      std::min(width, panel.first_channel + panel.channels - first);
  int64_t shifts[kMaxPanelVectors * kMaxLanes] = {};
  for (int64_t c = 0; layout.gemm.banded && c < channels; ++c)
    shifts[c] = panel.first_input - InputsOf(filter, {first + c, 1}).begin;
  for (int64_t start = 0, trailed = 0; start < filter.depth(); start += run) {
    for (int64_t step = 0; step < depth.run_steps; ++step) {
      if (depth.IsTrailer(step)) {
        for (int64_t c = 0; c < channels; ++c) {
          const float value = trailer(first + c, trailed);
          std::memcpy(packed + c * kPerLane, &value, sizeof(value));
        }
        ++trailed;
        packed += width * kPerLane;
        continue;
      }
      // In this order it reads along the weights, and writes within one step.
      for (int64_t c = 0; c < channels; ++c) {
        for (int64_t i = 0; i < per_step; ++i) {
          const int64_t source = sources[step * per_step + i];
          const int64_t index = source + shifts[c];
          if (source < 0 || index < 0 || index >= run) continue;
          const auto value = weight(first + c, start + index);
          T* lane =
              packed + (i / kPerLane * width + c) * kPerLane + i % kPerLane;
          for (int plane = 0; plane < planes; ++plane)
            lane[plane * per_step * width] = part(value, plane);
        }
      }
      packed += planes * per_step * width;
    }
  }
}

// T is the kernels' element.
template <typename T, typename Source, typename Part, typename Trailer>
absl::StatusOr<PackedFilter> PackGemm(const ConvFilter& filter,
                                      const GemmMethod& method,
                                      const Source& weight, const Part& part,
                                      const Trailer& trailer) {
  STRIDER_ASSIGN_OR_RETURN(
      PackedFilter packed,
      PackedFilter::Zeros(PanelLayout::ForGemm(filter, method)));
  const PanelLayout& layout = packed.layout;
  const std::vector<int32_t> sources = layout.depth.Sources();
  for (const Panel& panel : layout.panels) {
    const int64_t width =
        layout.strip_bytes != 0 ? method.kernels->lanes : panel.width;
    const int64_t strip = layout.strip_bytes / int64_t{sizeof(T)};
    T* to = packed.PanelWeights<T>(panel);
    for (int64_t c = 0; c < panel.channels; c += width, to += strip) {
      PackStrip(filter, layout, panel, panel.first_channel + c, width, sources,
                weight, part, trailer, to);
    }
  }
  return packed;
}

// For kernels that take the weights as they are.
template <typename T, typename Source>
absl::StatusOr<PackedFilter> PackGemm(const ConvFilter& filter,
                                      const GemmMethod& method,
                                      const Source& weight) {
  return PackGemm<T>(
      filter, method, weight,
      [](auto value, int /*plane*/) { return static_cast<T>(value); },
      [](int64_t /*channel*/, int64_t /*i*/) { return 1.0F; });
}

template <typename T, typename Source>
void PackDiagonals(const ConvFilter& filter, const Panel& panel,
                   const Source& weight, T* packed) {
  const int64_t group = filter.group_inputs;
  const int64_t diagonals = std::min<int64_t>(group, 4);
  for (int64_t first = group - diagonals; first >= 0; first -= diagonals) {
    for (int64_t tap = 0; tap < filter.taps(); ++tap) {
      for (int64_t d = first; d < first + diagonals;
           ++d, packed += panel.width) {
        for (int64_t c = 0; c < panel.channels; ++c) {
          packed[c] = static_cast<T>(
              weight(panel.first_channel + (c ^ d), tap * group + c % group));
        }
      }
    }
  }
}

// Its kernel rows are [slice][row][input].
template <typename T, typename Source>
void PackSliding(const ConvFilter& filter, const Panel& panel,
                 const Source& weight, T* packed) {
  const int64_t inputs = filter.group_inputs;
  const int64_t taps = filter.x.kernel;
  for (int64_t i = 0; i < filter.depth(); ++i, packed += panel.width) {
    const int64_t index =
        (i / (inputs * taps) * taps + i % taps) * inputs + i / taps % inputs;
    for (int64_t c = 0; c < panel.channels; ++c)
      packed[c] = static_cast<T>(weight(panel.first_channel + c, index));
  }
}

// For each row of a lane in which a window may start, its kernel rows are
// [lane of the column][slice].
template <typename T, typename Source>
void PackInterleaved(const ConvFilter& filter, const LanewiseKernels& kernels,
                     const Panel& panel, const Source& weight, T* packed) {
  constexpr int64_t kRows = kLaneBytes / sizeof(T);
  const int64_t lanes = LanesOfColumn(filter, kernels);
  const int64_t taps = filter.x.kernel;
  for (int64_t start = 0; start < kRows; ++start) {
    for (int64_t i = 0; i < filter.taps(); ++i) {
      const int64_t row = start + i / taps % filter.y.kernel;
      const int64_t kernel_row =
          (start * lanes + row / kRows) * filter.z.kernel +
          i / (taps * filter.y.kernel);
      T* to = packed + (kernel_row * taps + i % taps) * panel.width * kRows +
              row % kRows;
      for (int64_t c = 0; c < panel.channels; ++c)
        to[c * kRows] = static_cast<T>(weight(panel.first_channel + c, i));
    }
  }
}

// For each column of a lane in which a window may start, its kernel rows are
// the slices.
template <typename T, typename Source>
void PackPairedColumns(const ConvFilter& filter, const Panel& panel,
                       const Source& weight, T* packed) {
  const int64_t taps = filter.x.kernel;
  for (int64_t start = 0; start < 2; ++start) {
    for (int64_t i = 0; i < filter.taps(); ++i) {
      const int64_t column = start + i % taps;
      const int64_t lane =
          (start * filter.z.kernel + i / taps) * LanesOfRow(filter) +
          column / 2;
      T* to = packed + lane * panel.width * 2 + column % 2;
      for (int64_t c = 0; c < panel.channels; ++c)
        to[c * 2] = static_cast<T>(weight(panel.first_channel + c, i));
    }
  }
}

// T is the kernels' element.
template <typename T, typename Source>
absl::StatusOr<PackedFilter> PackLanewise(const ConvFilter& filter,
                                          const LanewiseKernels& kernels,
                                          const Source& weight) {
  STRIDER_ASSIGN_OR_RETURN(
      PackedFilter packed,
      PackedFilter::Zeros(PanelLayout::ForLanewise(filter, kernels)));
  for (const Panel& panel : packed.layout.panels) {
    T* to = packed.PanelWeights<T>(panel);
    if constexpr (sizeof(T) < kLaneBytes) {
      packed.layout.pairs_columns
          ? PackPairedColumns(filter, panel, weight, to)
          : PackInterleaved(filter, kernels, panel, weight, to);
    } else if (packed.layout.slides()) {
      PackSliding(filter, panel, weight, to);
    } else {
      PackDiagonals(filter, panel, weight, to);
    }
  }
  return packed;
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PACKED_FILTER_H_
