#include "strider/ops/cpu/cropped_conv.h"

#include <cstring>

#include "strider/ops/cpu/range.h"

namespace strider::internal {

std::optional<Crop> CropFor(const ConvFilter& filter, const Shape& input) {
  Crop crop;
  int64_t taps = 1;
  for (int i = 0; i < 3; ++i) {
    const FilterAxis& axis = filter.axis(i);
    const int64_t size = SizeAlong(input, i);
    const auto reaching = [&](int64_t output) {
      return Inside(output * axis.stride - axis.pad_before, axis.dilation,
                    axis.kernel, size);
    };
    crop[i] = {reaching(axis.Outputs(size) - 1).begin, reaching(0).end()};
    if (crop[i].second <= crop[i].first) return std::nullopt;
    taps *= crop[i].second - crop[i].first;
  }
  if (4 * taps > 3 * filter.taps()) return std::nullopt;
  return crop;
}

ConvFilter Cropped(ConvFilter filter, const Crop& crop) {
  for (int i = 0; i < 3; ++i) {
    FilterAxis& axis = filter.axis(i);
    const auto [first, end] = crop[i];
    axis.pad_before -= first * axis.dilation;
    axis.pad_after -= (axis.kernel - end) * axis.dilation;
    axis.kernel = end - first;
    if (axis.kernel == 1) axis.dilation = 1;
  }
  return filter;
}

absl::StatusOr<Tensor> Cropped(const ConvFilter& filter, const Tensor& values,
                               const Crop& crop) {
  const ConvFilter kept = Cropped(filter, crop);
  STRIDER_ASSIGN_OR_RETURN(
      Tensor result,
      Tensor::Allocate(values.dtype(),
                       {kept.out_channels(), kept.group_inputs, kept.z.kernel,
                        kept.y.kernel, kept.x.kernel},
                       Layout::kChannelsLast));
  const int64_t tap_bytes = filter.group_inputs * SizeOf(values.dtype());
  const auto* from = static_cast<const std::byte*>(values.view().raw_data());
  auto* to = static_cast<std::byte*>(result.view().raw_data());
  for (int64_t c = 0; c < filter.out_channels(); ++c) {
    for (int64_t z = crop[0].first; z < crop[0].second; ++z) {
      for (int64_t y = crop[1].first; y < crop[1].second; ++y) {
        const int64_t row = (c * filter.z.kernel + z) * filter.y.kernel + y;
        std::memcpy(to,
                    from + (row * filter.x.kernel + crop[2].first) * tap_bytes,
                    kept.x.kernel * tap_bytes);
        to += kept.x.kernel * tap_bytes;
      }
    }
  }
  return result;
}

}  // namespace strider::internal
