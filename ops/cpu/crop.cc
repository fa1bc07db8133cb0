#include "strider/ops/cpu/crop.h"

#include <algorithm>
#include <cstring>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/range.h"

namespace strider::internal {
namespace {

// A piece has about twice the taps that one window meets, so fewer than these
// would not halve the work.
constexpr int64_t kMinPieces = 4;

// Over all axes. The kernels for groups lose more on a piece's short rows, and
// some step over padding by themselves.
constexpr int64_t kMinGroupedPieces = 32;

// Fewer take no longer than starting a convolution does.
constexpr double kMinPieceProducts = 1 << 14;

// The taps that may meet an input for any of these outputs. A filter cannot be
// empty, so failing those, it is one that meets only padding.
Range TapsFor(const FilterAxis& axis, int64_t inputs, Range outputs) {
  const auto inside = [&](int64_t output) {
    return Inside(output * axis.stride - axis.pad_before, axis.dilation,
                  axis.kernel, inputs);
  };
  const int64_t first =
      std::min(inside(outputs.end() - 1).begin, axis.kernel - 1);
  return {first, std::max<int64_t>(inside(outputs.begin).end() - first, 1)};
}

// The most taps of one window that meet an input.
int64_t Reach(const FilterAxis& axis, int64_t inputs) {
  return std::max<int64_t>(CeilDiv(inputs, axis.dilation), 1);
}

// Of a typical piece, for one group and along the axes that are cut. A long
// axis besides would not make up for short rows.
double PieceProducts(const ConvFilter& filter, const Shape& input,
                     const Crop& crop) {
  auto products =
      static_cast<double>(filter.group_inputs * filter.group_outputs);
  for (int i = 0; i < 3; ++i) {
    const int64_t pieces = crop[i].pieces;
    if (pieces == 1) continue;
    const FilterAxis& axis = filter.axis(i);
    const int64_t inputs = SizeAlong(input, i);
    const int64_t taps = crop[i].taps;
    products *= static_cast<double>(CeilDiv(axis.Outputs(inputs), pieces)) *
                static_cast<double>(
                    std::min(taps, taps / pieces + Reach(axis, inputs) - 1));
  }
  return products;
}

int64_t CountPieces(const Crop& crop) {
  return crop[0].pieces * crop[1].pieces * crop[2].pieces;
}

void JoinSmallPieces(const ConvFilter& filter, const Shape& input, Crop& crop) {
  const int64_t least = filter.groups > 1 ? kMinGroupedPieces : kMinPieces;
  while (CountPieces(crop) >= least) {
    if (PieceProducts(filter, input, crop) >= kMinPieceProducts) return;
    std::ranges::max_element(crop, {}, &AxisCrop::pieces)->pieces /= 2;
  }
  for (AxisCrop& axis : crop) axis.pieces = 1;
}

FilterAxis WithTaps(FilterAxis axis, Range taps) {
  axis.pad_before -= taps.begin * axis.dilation;
  axis.pad_after -= (axis.kernel - taps.end()) * axis.dilation;
  axis.kernel = taps.size;
  if (axis.kernel == 1) axis.dilation = 1;
  return axis;
}

FilterAxis WithOutputs(FilterAxis axis, int64_t inputs, Range outputs) {
  axis.pad_after -= (axis.Outputs(inputs) - outputs.end()) * axis.stride;
  axis.pad_before -= outputs.begin * axis.stride;
  axis.first_output += outputs.begin * axis.output_step;
  return axis;
}

struct AxisPiece {
  FilterAxis axis;
  int64_t first_tap;
};

std::vector<AxisPiece> PiecesAlong(const FilterAxis& whole,
                                   const AxisCrop& crop) {
  if (crop.pieces == 1)
    return {{WithTaps(whole, {crop.first_tap, crop.taps}), crop.first_tap}};
  const Split outputs = {whole.Outputs(crop.inputs), crop.pieces};
  std::vector<AxisPiece> pieces;
  for (int64_t i = 0; i < outputs.parts; ++i) {
    const Range taps = TapsFor(whole, crop.inputs, outputs[i]);
    pieces.push_back(
        {WithTaps(WithOutputs(whole, crop.inputs, outputs[i]), taps),
         taps.begin});
  }
  return pieces;
}

}  // namespace

std::optional<Crop> CropFor(const ConvFilter& filter, const Shape& input) {
  Crop crop;
  for (int i = 0; i < 3; ++i) {
    const FilterAxis& axis = filter.axis(i);
    const int64_t inputs = SizeAlong(input, i);
    const int64_t outputs = axis.Outputs(inputs);
    if (outputs == 0) return std::nullopt;
    const Range taps = TapsFor(axis, inputs, {0, outputs});
    crop[i] = {taps.begin, taps.size};
    if (taps.size < kMinPieces) continue;
    const int64_t pieces = std::min(outputs, taps.size / Reach(axis, inputs));
    if (pieces >= kMinPieces) crop[i].pieces = pieces;
  }
  JoinSmallPieces(filter, input, crop);
  int64_t taps = 1;
  for (int i = 0; i < 3; ++i) {
    taps *= crop[i].taps;
    if (crop[i].pieces > 1) crop[i].inputs = SizeAlong(input, i);
  }
  if (CountPieces(crop) == 1 && 4 * taps > 3 * filter.taps())
    return std::nullopt;
  return crop;
}

std::vector<CroppedFilter> PiecesOf(const ConvFilter& whole, const Crop& crop) {
  const std::vector<AxisPiece> rows = PiecesAlong(whole.y, crop[1]);
  const std::vector<AxisPiece> columns = PiecesAlong(whole.x, crop[2]);
  ConvFilter filter = whole;
  filter.is_piece = CountPieces(crop) > 1;
  std::vector<CroppedFilter> pieces;
  for (const AxisPiece& z : PiecesAlong(whole.z, crop[0])) {
    for (const AxisPiece& y : rows) {
      for (const AxisPiece& x : columns) {
        filter.z = z.axis;
        filter.y = y.axis;
        filter.x = x.axis;
        pieces.push_back({filter, {z.first_tap, y.first_tap, x.first_tap}});
      }
    }
  }
  return pieces;
}

absl::StatusOr<Tensor> WeightsOf(const CroppedFilter& piece,
                                 const ConvFilter& whole,
                                 const Tensor& values) {
  const ConvFilter& kept = piece.filter;
  const auto [front, top, left] = piece.first_taps;
  STRIDER_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Allocate(values.dtype(),
                       {kept.out_channels(), kept.group_inputs, kept.z.kernel,
                        kept.y.kernel, kept.x.kernel},
                       Layout::kChannelsLast));
  const int64_t tap_bytes = whole.group_inputs * SizeOf(values.dtype());
  const auto* from = static_cast<const std::byte*>(values.view().raw_data());
  auto* to = static_cast<std::byte*>(result.view().raw_data());
  for (int64_t c = 0; c < whole.out_channels(); ++c) {
    for (int64_t z = front; z < front + kept.z.kernel; ++z) {
      for (int64_t y = top; y < top + kept.y.kernel; ++y) {
        const int64_t row = (c * whole.z.kernel + z) * whole.y.kernel + y;
        std::memcpy(to, from + (row * whole.x.kernel + left) * tap_bytes,
                    kept.x.kernel * tap_bytes);
        to += kept.x.kernel * tap_bytes;
      }
    }
  }
  return result;
}

}  // namespace strider::internal
