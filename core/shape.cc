#include "strider/core/shape.h"

#include <ostream>

#include "absl/strings/str_join.h"
#include "strider/core/errors.h"

namespace strider {
namespace {

// Leaves room to pad or widen any accepted size without another check.
constexpr int64_t kMaxBytes = int64_t{1} << 56;

}  // namespace

const char* LayoutName(Layout layout) {
  return layout == Layout::kContiguous ? "contiguous" : "channels-last";
}

absl::StatusOr<int64_t> Shape::ByteSize(DType dtype) const {
  int64_t bytes = SizeOf(dtype);
  bool empty = false;
  for (const int64_t dim : dims_) {
    if (dim < 0) {
      return Invalid("shape ", ToString(), " has the negative dimension ", dim);
    }
    if (dim == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(bytes, dim, &bytes) ||
               bytes > kMaxBytes) {
      return Invalid("shape ", ToString(), " of ", dtype,
                     " overflows the limit of 2^56 bytes");
    }
  }
  return empty ? 0 : bytes;
}

int64_t Shape::num_elements() const {
  int64_t elements = 1;
  for (const int64_t dim : dims_) elements *= dim;
  return elements;
}

int64_t Shape::Stride(int axis, Layout layout) const {
  const bool channels_last = layout == Layout::kChannelsLast && rank() >= 3;
  if (channels_last && axis == 1) return 1;
  int64_t stride = channels_last && axis > 1 ? dims_[1] : 1;
  for (int inner = axis + 1; inner < rank(); ++inner) stride *= dims_[inner];
  return stride;
}

std::string Shape::ToString() const {
  return dims_.empty() ? "scalar" : absl::StrJoin(dims_, "x");
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << shape.ToString();
}

}  // namespace strider
