// On a map smaller than the kernel, the outer taps meet nothing but padding,
// and can be left out. Where the kernel travels far over such a map, as a
// transposed one does, each window still meets only a few of the rest. The
// outputs are then cut into pieces, each with only the taps that it needs.

#ifndef STRIDER_OPS_CPU_CROP_H_
#define STRIDER_OPS_CPU_CROP_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_geometry.h"

namespace strider::internal {

// All inputs that have the same crop can run the same pieces.
struct AxisCrop {
  friend auto operator<=>(const AxisCrop&, const AxisCrop&) = default;

  int64_t first_tap = 0;
  int64_t taps = 0;
  int64_t pieces = 1;
  int64_t inputs = 0;  // Only with several pieces, which depend on it.
};
using Crop = std::array<AxisCrop, 3>;  // Numbered as for SizeAlong().

// Absent unless it leaves out enough to be worth weights of its own.
std::optional<Crop> CropFor(const ConvFilter& filter, const Shape& input);

struct CroppedFilter {
  ConvFilter filter;
  std::array<int64_t, 3> first_taps;  // Among those of the whole.
};

// Between them they write what `whole` does, each output once. Along an axis
// they have at most three times its taps.
std::vector<CroppedFilter> PiecesOf(const ConvFilter& whole, const Crop& crop);

// `values` are the weights of `whole`, channels-last.
absl::StatusOr<Tensor> WeightsOf(const CroppedFilter& piece,
                                 const ConvFilter& whole, const Tensor& values);

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_CROP_H_
