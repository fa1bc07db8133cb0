// What the tests of the CUDA backend share. They fail without a GPU, real or
// doubled, and never skip themselves: Bazel would call that a pass.

#ifndef STRIDER_TESTS_CUDA_GPU_TEST_H_
#define STRIDER_TESTS_CUDA_GPU_TEST_H_

#include <cmath>
#include <optional>

#include "strider/core/context.h"
#include "strider/core/transfer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {

inline absl::StatusOr<Tensor> CopyToCpu(const Context& context,
                                        const ConstTensorView& view) {
  STRIDER_ASSIGN_OR_RETURN(
      Tensor copy, Tensor::Allocate(view.dtype(), view.shape(), view.layout()));
  STRIDER_RETURN_IF_ERROR(context.Copy(view, copy));
  return copy;
}

inline absl::StatusOr<Context> GpuContext(const CudaOptions& options = {}) {
  return Context::Create(
      {.threads = 1, .backend = Backend::kCuda, .cuda = options});
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK_AND_ASSIGN(gpu_, GpuContext()); }

  Context& gpu() { return gpu_.value(); }
  Context& cpu() { return cpu_; }
  Tensor Up(const ConstTensorView& view) {
    return CopyToDevice(gpu(), view).value();
  }
  Tensor Down(const ConstTensorView& view) {
    return CopyToCpu(gpu(), view).value();
  }

  Random random_{1};

 private:
  std::optional<Context> gpu_;
  Context cpu_ = Context::Create({.threads = 1}).value();
};

// The largest difference over the largest magnitude, of tensors in any layout.
// Infinite unless NaN and the infinities are in the same places.
inline double RelativeError(const ConstTensorView& actual,
                            const ConstTensorView& expected) {
  if (actual.shape() != expected.shape()) return INFINITY;
  const Tensor a = Tensor::CopyOf(actual, Layout::kContiguous).value();
  const Tensor b = Tensor::CopyOf(expected, Layout::kContiguous).value();
  double error = 0;
  double magnitude = 0;
  for (int64_t i = 0; i < a.shape().num_elements(); ++i) {
    const double x = a.data<float>()[i];
    const double y = b.data<float>()[i];
    if (std::isfinite(x) && std::isfinite(y)) {
      error = std::fmax(error, std::abs(x - y));
      magnitude = std::fmax(magnitude, std::abs(y));
    } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
      return INFINITY;
    }
  }
  return error == 0 ? 0 : error / magnitude;
}

}  // namespace strider::test

#endif  // STRIDER_TESTS_CUDA_GPU_TEST_H_
