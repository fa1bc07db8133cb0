#include "strider/tests/support/guarded_tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "gtest/gtest.h"

namespace strider::test {
namespace {

constexpr std::byte kPoison{0xff};
constexpr size_t kCheckedBytes = 256;

thread_local bool guard_starts = false;

size_t PageBytes() { return sysconf(_SC_PAGESIZE); }

std::byte* OpenBetweenClosedPages(size_t bytes) {
  void* pages = mmap(nullptr, bytes + 2 * PageBytes(), PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* open = static_cast<std::byte*>(pages) + PageBytes();
  EXPECT_EQ(mprotect(open, bytes, PROT_READ | PROT_WRITE), 0);
  std::fill_n(open, bytes, kPoison);
  return open;
}

}  // namespace

GuardStarts::GuardStarts(bool on)
    : previous_(std::exchange(guard_starts, on)) {}

GuardStarts::~GuardStarts() { guard_starts = previous_; }

GuardedTensor::GuardedTensor(DType dtype, const Shape& shape, Layout layout)
    : at_start_(guard_starts),
      bytes_(shape.ByteSize(dtype).value()),
      open_bytes_(((bytes_ + kCheckedBytes) / PageBytes() + 1) * PageBytes()),
      open_(OpenBetweenClosedPages(open_bytes_)),
      view_(at_start_ ? open_ : open_ + open_bytes_ - bytes_, dtype, shape,
            layout) {}

GuardedTensor::GuardedTensor(const ConstTensorView& source, Layout layout)
    : GuardedTensor(source.dtype(), source.shape(), layout) {
  if (bytes_ == 0) return;
  const Tensor copy = Tensor::CopyOf(source, layout).value();
  std::memcpy(view_.raw_data(), copy.view().raw_data(), bytes_);
}

GuardedTensor::~GuardedTensor() {
  const auto* tensor = static_cast<const std::byte*>(view_.raw_data());
  const std::byte* beside =
      at_start_ ? tensor + bytes_ : tensor - kCheckedBytes;
  EXPECT_EQ(std::count(beside, beside + kCheckedBytes, kPoison), kCheckedBytes)
      << (at_start_ ? "a write after the tensor" : "a write before the tensor");
  munmap(open_ - PageBytes(), open_bytes_ + 2 * PageBytes());
}

bool SameBits(const ConstTensorView& a, const ConstTensorView& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  const int64_t bytes = a.shape().ByteSize(a.dtype()).value();
  const Tensor arranged = Tensor::CopyOf(b, a.layout()).value();
  return bytes == 0 ||
         std::memcmp(a.raw_data(), arranged.view().raw_data(), bytes) == 0;
}

}  // namespace strider::test
