#include "strider/tests/cuda/double/convolution.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

namespace strider::test {
namespace {

std::array<int, 4> DenseStrides(const std::array<int, 4>& dims,
                                bool channels_last) {
  const auto [n, c, h, w] = dims;
  if (channels_last) return {h * w * c, 1, w * c, c};
  return {c * h * w, h * w, w, 1};
}

// As a factor of a product, which TF32 cuts to 10 bits.
float Factor(const DescribedTensor& tensor, const std::byte* data, int64_t at,
             cudnnMathType_t math) {
  if (tensor.type == CUDNN_DATA_INT8) return static_cast<int8_t>(data[at]);
  const float value = reinterpret_cast<const float*>(data)[at];
  if (math == CUDNN_FMA_MATH || !std::isfinite(value)) return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) &
                              ~0x1FFFU);
}

}  // namespace

std::optional<DescribedTensor> DescribedTensor::Of(
    cudnnTensorDescriptor_t descriptor) {
  DescribedTensor t{};
  int rank = 0;
  if (cudnnGetTensorNdDescriptor(descriptor, 4, &t.type, &rank, t.dims.data(),
                                 t.strides.data()) != CUDNN_STATUS_SUCCESS ||
      rank != 4) {
    return std::nullopt;
  }
  return t;
}

size_t DescribedTensor::bytes() const {
  const int64_t last = At(dims[0] - 1, dims[1] - 1, dims[2] - 1, dims[3] - 1);
  return (last + 1) * (type == CUDNN_DATA_INT8 ? 1 : sizeof(float));
}

std::optional<DescribedConv> DescribedConv::Of(
    cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y) {
  const std::optional<DescribedTensor> input = DescribedTensor::Of(x);
  const std::optional<DescribedTensor> output = DescribedTensor::Of(y);
  if (!input || !output) return std::nullopt;
  DescribedConv c = {.x = *input, .y = *output};
  cudnnTensorFormat_t format{};
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t sum_type{};
  int rank = 0;
  std::array<int, 4> implied{};
  for (const cudnnStatus_t status :
       {cudnnGetFilterNdDescriptor(w, 4, &c.w.type, &format, &rank,
                                   c.w.dims.data()),
        cudnnGetConvolutionNdDescriptor(conv, 2, &rank, c.padding.data(),
                                        c.stride.data(), c.dilation.data(),
                                        &mode, &sum_type),
        cudnnGetConvolutionGroupCount(conv, &c.groups),
        cudnnGetConvolutionMathType(conv, &c.math),
        cudnnGetConvolutionNdForwardOutputDim(conv, x, w, 4, implied.data())}) {
    if (status != CUDNN_STATUS_SUCCESS) return std::nullopt;
  }
  c.channels_last = format == CUDNN_TENSOR_NHWC;
  c.w.strides = DenseStrides(c.w.dims, c.channels_last);
  const bool fits =
      implied == c.y.dims && c.x.dims[1] == c.groups * c.w.dims[1] &&
      c.w.dims[0] % c.groups == 0 && mode == CUDNN_CROSS_CORRELATION &&
      c.x.type == c.w.type && c.y.type == CUDNN_DATA_FLOAT &&
      sum_type ==
          (c.x.type == CUDNN_DATA_INT8 ? CUDNN_DATA_INT32 : CUDNN_DATA_FLOAT) &&
      c.x.strides == DenseStrides(c.x.dims, c.channels_last) &&
      c.y.strides == DenseStrides(c.y.dims, c.channels_last);
  return fits ? std::optional(c) : std::nullopt;
}

void DescribedConv::Compute(
    const std::byte* x_data, const std::byte* w_data,
    const std::function<void(int64_t, int, float)>& finish) const {
  const int members = w.dims[1];
  const int outputs = w.dims[0] / groups;
  const auto each_tap = [&](auto visit) {
    for (int r = 0; r < w.dims[2]; ++r) {
      for (int s = 0; s < w.dims[3]; ++s) {
        for (int c = 0; c < members; ++c) visit(c, r, s);
      }
    }
  };
  // Trial runs are on zeros, and would take most of a test's time.
  const bool all_zeros = std::all_of(x_data, x_data + x.bytes(), [](auto byte) {
    return byte == std::byte{0};
  });
  std::vector<float> weights;
  for (int k = 0; k < w.dims[0] && !all_zeros; ++k) {
    each_tap([&](int c, int r, int s) {
      weights.push_back(Factor(w, w_data, w.At(k, c, r, s), math));
    });
  }
  std::vector<double> patch;
  const auto compute = [&](int n, int g, int64_t p, int64_t q) {
    patch.clear();
    const auto gather = [&](int c, int64_t r, int64_t s) {
      const int64_t row = p * stride[0] - padding[0] + r * dilation[0];
      const int64_t column = q * stride[1] - padding[1] + s * dilation[1];
      const bool inside =
          row >= 0 && row < x.dims[2] && column >= 0 && column < x.dims[3];
      const int64_t at = x.At(n, g * members + c, row, column);
      patch.push_back(inside ? Factor(x, x_data, at, math) : 0);
    };
    if (!all_zeros) each_tap(gather);
    for (int k = g * outputs; k < (g + 1) * outputs; ++k) {
      const double sum = std::transform_reduce(
          patch.begin(), patch.end(), weights.data() + k * patch.size(), 0.0);
      finish(y.At(n, k, p, q), k, static_cast<float>(sum));
    }
  };
  for (int n = 0; n < y.dims[0]; ++n) {
    for (int g = 0; g < groups; ++g) {
      for (int p = 0; p < y.dims[2]; ++p) {
        for (int q = 0; q < y.dims[3]; ++q) compute(n, g, p, q);
      }
    }
  }
}

}  // namespace strider::test
