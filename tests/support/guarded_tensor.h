// A tensor whose last byte is followed by a page that may not be touched. It
// catches the masked and emulated accesses that sanitizers do not see.

#ifndef STRIDER_TESTS_SUPPORT_GUARDED_TENSOR_H_
#define STRIDER_TESTS_SUPPORT_GUARDED_TENSOR_H_

#include <cstddef>

#include "strider/core/tensor.h"

namespace strider::test {

class GuardedTensor {
 public:
  // Every byte starts as 0xff, which as a float is NaN.
  GuardedTensor(DType dtype, const Shape& shape, Layout layout);
  // A copy of `source`, rearranged to `layout`.
  GuardedTensor(const ConstTensorView& source, Layout layout);
  GuardedTensor(const GuardedTensor&) = delete;
  GuardedTensor& operator=(const GuardedTensor&) = delete;
  // Fails the test if anything just before the tensor was overwritten.
  ~GuardedTensor();

  const TensorView& view() const { return view_; }

 private:
  size_t bytes_;
  size_t open_bytes_;
  std::byte* pages_;
  TensorView view_;
};

// Whether the two hold the same bits at each logical position.
bool SameBits(const ConstTensorView& a, const ConstTensorView& b);

}  // namespace strider::test

#endif  // STRIDER_TESTS_SUPPORT_GUARDED_TENSOR_H_
