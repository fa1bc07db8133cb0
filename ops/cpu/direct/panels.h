// Which kernel family computes a filter, and how its output channels are cut
// into panels, each of which is one call of a kernel.

#ifndef STRIDER_OPS_CPU_DIRECT_PANELS_H_
#define STRIDER_OPS_CPU_DIRECT_PANELS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "strider/ops/conv_geometry.h"
#include "strider/ops/cpu/direct/depth.h"
#include "strider/ops/cpu/direct/kernels.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {

struct Panel {
  Kernel kernel;  // Null if it slides.
  int64_t slice;
  int64_t first_channel;
  int64_t channels;
  int64_t width;              // `channels`, rounded up to whole vectors.
  int64_t first_input = 0;    // Of its band.
  int64_t weight_offset = 0;  // In bytes.
  Range extra_steps = {};     // In the layout's list.
};

// The channels fall into slices that share no input: the groups for GEMM
// kernels, and single panels for lanewise ones. Bands make one slice together.
struct PanelLayout {
  static PanelLayout ForGemm(const ConvFilter& filter,
                             const GemmMethod& method);
  // Requires FitsLanewise().
  static PanelLayout ForLanewise(const ConvFilter& filter,
                                 const LanewiseKernels& kernels);

  int64_t slices() const {
    return static_cast<int64_t>(panels.size()) / panels_per_slice;
  }
  bool slides() const { return panels[0].kernel == nullptr; }
  bool interleaves() const { return slides() && lanewise->rows_per_lane > 1; }
  bool is_amx() const {
    return gemm.kernels != nullptr &&
           gemm.kernels->family == GemmKernels::Family::kAmx;
  }

  // Such as "pointwise_i8/avx2".
  std::string name;
  // It has one of these two.
  GemmMethod gemm;
  const LanewiseKernels* lanewise = nullptr;
  Depth depth;           // Only for GEMM kernels.
  bool spreads = false;  // Only for lanewise ones, as is the next.
  // Whether a lane holds two adjacent columns of one row, instead of two rows.
  bool pairs_columns = false;

  std::vector<int32_t> run_offsets;  // See Depth. A lanewise run is a tap.
  int64_t k_steps;
  int64_t slice_bytes;       // Of a pixel's operands, in each plane.
  int64_t patch_planes = 1;  // Each is a whole patch of its own.
  int64_t panels_per_slice;
  // Whether each panel's channels are adjacent in a channels-last output.
  bool adjacent_outputs = true;
  bool panels_keep_to_phases = false;  // Then that holds under any pitch.
  std::vector<Panel> panels;
  int64_t max_width = 0;
  int64_t strip_bytes = 0;  // Unless the strips are the panels.
  int64_t weight_bytes = 0;
  std::vector<int32_t> extra_steps;  // See KernelArgs.
};

// Whether the lanewise kernels can compute the filter.
bool FitsLanewise(const ConvFilter& filter, const LanewiseKernels& kernels);

// Whether they then need to spread no input.
bool IsDiagonal(const ConvFilter& filter, const LanewiseKernels& kernels);

// For interleaved rows: the most lanes that the taps of a column reach.
int64_t LanesOfColumn(const ConvFilter& filter, const LanewiseKernels& kernels);

// For paired columns: the most lanes that the taps of a row reach.
int64_t LanesOfRow(const ConvFilter& filter);

// At stride 1, every dilation-th output reads every dilation-th input, as if
// undilated, so a row can be cut into that many phases. With more than these,
// each has too few pixels to fill a tile.
inline constexpr int64_t kMaxRowPhases = 8;
int64_t PhasesOfRow(int64_t taps, int64_t stride, int64_t dilation);

// The kernel for these, which count columns of its input.
SlidingKernel SlidingKernelFor(const LanewiseKernels& kernels, int64_t taps,
                               int64_t stride, int64_t dilation);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_DIRECT_PANELS_H_
