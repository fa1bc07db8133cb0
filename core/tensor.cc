#include "strider/core/tensor.h"

#include <cstring>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"
#include "strider/core/view_checks.h"

namespace strider {

absl::StatusOr<Tensor> Tensor::Allocate(DType dtype, Shape shape,
                                        Layout layout) {
  STRIDER_ASSIGN_OR_RETURN(const int64_t bytes, shape.ByteSize(dtype));
  absl::StatusOr<Buffer> buffer = Buffer::Allocate(bytes);
  if (!buffer.ok()) {
    return At("tensor of shape " + shape.ToString(), buffer.status());
  }
  TensorView view(buffer->data<void>(), dtype, std::move(shape), layout);
  return Tensor(*std::move(buffer), std::move(view));
}

absl::StatusOr<Tensor> Tensor::CopyOf(const ConstTensorView& source,
                                      Layout layout) {
  STRIDER_RETURN_IF_ERROR(CheckView("source", source));
  const Shape& shape = source.shape();
  STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                           Allocate(source.dtype(), shape, layout));
  const int64_t bytes = copy.buffer_.size();
  if (bytes == 0) return copy;
  const auto* from = static_cast<const std::byte*>(source.raw_data());
  std::byte* to = copy.buffer_.data();
  if (layout == source.layout() || shape.rank() < 3) {
    std::memcpy(to, from, bytes);
    return copy;
  }
  const int64_t pixels = shape.Stride(1, Layout::kContiguous);
  const int64_t rows = layout == Layout::kChannelsLast ? shape[1] : pixels;
  const int64_t columns = layout == Layout::kChannelsLast ? pixels : shape[1];
  for (int64_t image = 0; image < bytes; image += bytes / shape[0]) {
    Transpose(SizeOf(source.dtype()), rows, columns, from + image, columns,
              to + image, rows);
  }
  return copy;
}

}  // namespace strider
