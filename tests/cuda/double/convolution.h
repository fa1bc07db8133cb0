// A convolution as the real cuDNN reads it back from its descriptors, and what
// it computes. It shares nothing with Strider's code.

#ifndef STRIDER_TESTS_CUDA_DOUBLE_CONVOLUTION_H_
#define STRIDER_TESTS_CUDA_DOUBLE_CONVOLUTION_H_

#include <cudnn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace strider::test {

struct DescribedTensor {
  static std::optional<DescribedTensor> Of(cudnnTensorDescriptor_t descriptor);

  size_t bytes() const;
  int64_t At(int64_t n, int64_t c, int64_t y, int64_t x) const {
    return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];
  }

  friend bool operator==(const DescribedTensor&,
                         const DescribedTensor&) = default;

  cudnnDataType_t type;
  std::array<int, 4> dims;  // N, C, H, W.
  std::array<int, 4> strides;
};

struct DescribedConv {
  // Absent if the descriptors do not fit each other.
  static std::optional<DescribedConv> Of(cudnnTensorDescriptor_t x,
                                         cudnnFilterDescriptor_t w,
                                         cudnnConvolutionDescriptor_t conv,
                                         cudnnTensorDescriptor_t y);

  // Calls `finish(offset in y, channel, sum)` for each output.
  void Compute(const std::byte* x_data, const std::byte* w_data,
               const std::function<void(int64_t, int, float)>& finish) const;

  DescribedTensor x;
  DescribedTensor w;
  DescribedTensor y;
  bool channels_last;  // All three have one layout.
  std::array<int, 2> padding;
  std::array<int, 2> stride;
  std::array<int, 2> dilation;
  int groups;
  cudnnMathType_t math;
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_CUDA_DOUBLE_CONVOLUTION_H_
