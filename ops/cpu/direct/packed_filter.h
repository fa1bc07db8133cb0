// Weights in the order in which kernels read them; see KernelArgs and
// LanewiseKernels.

#ifndef STRIDER_OPS_CPU_DIRECT_PACKED_FILTER_H_
#define STRIDER_OPS_CPU_DIRECT_PACKED_FILTER_H_

#include <algorithm>
#include <cstring>
#include <utility>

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

// Both packers read `weight(out_channel, index)`, where the index counts the
// channel's weights in channels-last order: [slice][row][column][input
// channel].

template <typename T, typename Source>
void PackGemmPanel(const ConvFilter& filter, int64_t run, const Panel& panel,
                   const Source& weight, T* packed) {
  constexpr int64_t kPerLane = kLaneBytes / sizeof(T);
  for (int64_t start = 0; start < filter.depth(); start += run) {
    for (int64_t i = 0; i < run; ++i) {
      T* lane = packed + i / kPerLane * kPerLane * panel.width + i % kPerLane;
      for (int64_t c = 0; c < panel.channels; ++c) {
        lane[c * kPerLane] =
            static_cast<T>(weight(panel.first_channel + c, start + i));
      }
    }
    packed += RoundUp(run, kPerLane) * panel.width;
  }
}

template <typename T, typename Source>
void PackLanewisePanel(const ConvFilter& filter, const Panel& panel,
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

// T is the kernels' operand, of layout.element_bytes.
template <typename T, typename Source>
absl::StatusOr<PackedFilter> PackFilter(const ConvFilter& filter,
                                        PanelLayout layout,
                                        const Source& weight) {
  STRIDER_ASSIGN_OR_RETURN(PackedFilter packed,
                           PackedFilter::Zeros(std::move(layout)));
  for (const Panel& panel : packed.layout.panels) {
    T* to = packed.PanelWeights<T>(panel);
    if (packed.layout.lanewise) {
      PackLanewisePanel(filter, panel, weight, to);
    } else {
      PackGemmPanel(filter, packed.layout.run_elements, panel, weight, to);
    }
  }
  return packed;
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PACKED_FILTER_H_
