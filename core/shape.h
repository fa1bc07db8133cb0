// The logical dimensions of a tensor, and how they are laid out in memory.

#ifndef STRIDER_CORE_SHAPE_H_
#define STRIDER_CORE_SHAPE_H_

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/dtype.h"

namespace strider {

// As in PyTorch, an image batch has the shape {N, C, H, W} in either layout.
enum class Layout {
  kContiguous,    // Row-major: NCHW.
  kChannelsLast,  // Dimension 1 varies fastest: NHWC. Row-major below rank 3.
};

// "contiguous" or "channels-last".
const char* LayoutName(Layout layout);

// Any list of dimensions. Functions that take one check it with ByteSize().
class Shape {
 public:
  Shape() = default;  // A scalar.
  Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}
  explicit Shape(absl::Span<const int64_t> dims)
      : dims_(dims.begin(), dims.end()) {}

  int rank() const { return static_cast<int>(dims_.size()); }
  absl::Span<const int64_t> dims() const { return dims_; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t& operator[](int axis) { return dims_[axis]; }

  // The size of a dense tensor, or an error if a dimension is negative or the
  // product of those that are not zero is beyond any address space (2^56).
  absl::StatusOr<int64_t> ByteSize(DType dtype) const;

  // These two require a shape that ByteSize() accepts.
  int64_t num_elements() const;
  // Elements between neighbours along `axis`.
  int64_t Stride(int axis, Layout layout) const;

  // "1x3x224x224", or "scalar".
  std::string ToString() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    return a.dims_ == b.dims_;
  }
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape);

 private:
  absl::InlinedVector<int64_t, 6> dims_;
};

}  // namespace strider

#endif  // STRIDER_CORE_SHAPE_H_
