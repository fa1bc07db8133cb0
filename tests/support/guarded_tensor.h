// A tensor that ends, or starts, at a page that may not be touched. It catches
// the masked and emulated accesses that sanitizers do not see.

#ifndef STRIDER_TESTS_SUPPORT_GUARDED_TENSOR_H_
#define STRIDER_TESTS_SUPPORT_GUARDED_TENSOR_H_

#include <cstddef>

#include "strider/core/tensor.h"

namespace strider::test {

// While one that is `on` lives, this thread's new tensors have that page just
// before their first byte, and not just after their last.
class GuardStarts {
 public:
  explicit GuardStarts(bool on = true);
  GuardStarts(const GuardStarts&) = delete;
  GuardStarts& operator=(const GuardStarts&) = delete;
  ~GuardStarts();

 private:
  bool previous_;
};

class GuardedTensor {
 public:
  // Every byte starts as 0xff, which as a float is NaN.
  GuardedTensor(DType dtype, const Shape& shape, Layout layout);
  // A copy of `source`, rearranged to `layout`.
  GuardedTensor(const ConstTensorView& source, Layout layout);
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;
  // Fails the test if anything just past its other end was overwritten.
  ~GuardedTensor();

  const TensorView& view() const { return view_; }

 private:
  bool at_start_;
  size_t bytes_;
  size_t open_bytes_;
  std::byte* open_;  // Between two closed pages.
  TensorView view_;
};

// Whether the two hold the same bits at each logical position.
bool SameBits(const ConstTensorView& a, const ConstTensorView& b);

}  // namespace strider::test

#endif  // STRIDER_TESTS_SUPPORT_GUARDED_TENSOR_H_
