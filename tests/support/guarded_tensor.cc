#include "strider/tests/support/guarded_tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "gtest/gtest.h"

namespace strider::test {
namespace {

constexpr std::byte kPoison{0xff};

size_t PageBytes() { return sysconf(_SC_PAGESIZE); }

}  // namespace

GuardedTensor::GuardedTensor(DType dtype, const Shape& shape, Layout layout)
    : bytes_(shape.ByteSize(dtype).value()),
      open_bytes_((bytes_ / PageBytes() + 2) * PageBytes()),
      pages_(static_cast<std::byte*>(mmap(nullptr, open_bytes_ + PageBytes(),
                                          PROT_NONE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
      view_(pages_ + open_bytes_ - bytes_, dtype, shape, layout) {
  EXPECT_EQ(mprotect(pages_, open_bytes_, PROT_READ | PROT_WRITE), 0);
  std::fill_n(pages_, open_bytes_, kPoison);
}

GuardedTensor::GuardedTensor(const ConstTensorView& source, Layout layout)
    : GuardedTensor(source.dtype(), source.shape(), layout) {
  if (bytes_ == 0) return;
  const Tensor copy = Tensor::CopyOf(source, layout).value();
  std::memcpy(view_.raw_data(), copy.view().raw_data(), bytes_);
}

GuardedTensor::~GuardedTensor() {
  std::byte* const tensor = pages_ + open_bytes_ - bytes_;
  EXPECT_EQ(std::count(tensor - 256, tensor, kPoison), 256)
      << "a write before the tensor";
  munmap(pages_, open_bytes_ + PageBytes());
}

bool SameBits(const ConstTensorView& a, const ConstTensorView& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  const int64_t bytes = a.shape().ByteSize(a.dtype()).value();
  const Tensor arranged = Tensor::CopyOf(b, a.layout()).value();
  return bytes == 0 ||
         std::memcmp(a.raw_data(), arranged.view().raw_data(), bytes) == 0;
}

}  // namespace strider::test
