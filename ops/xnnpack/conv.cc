// The XNNPACK backend's float convolution.

#include <algorithm>
#include <string>

#include "strider/core/status_macros.h"
#include "strider/ops/conv_backend.h"
#include "strider/ops/xnnpack/driver.h"

namespace strider::internal {
namespace xnnpack {
namespace {

constexpr char kKernelName[] = "f32/xnnpack";

// `residual` may be null, or `output`.
void AddAndClamp(const float* sums, const float* residual, Activation clamp,
                 int64_t count, float* output) {
  for (int64_t i = 0; i < count; ++i) {
    const float value = residual != nullptr ? sums[i] + residual[i] : sums[i];
    output[i] = std::min(std::max(value, clamp.min), clamp.max);
  }
}

absl::StatusOr<Operator> Pack(const FloatWeights& weights, Activation clamp) {
  // The bias has room after it already.
  const absl::Span<const float> values = weights.values.elements<float>();
  STRIDER_ASSIGN_OR_RETURN(
      Buffer padded,
      Buffer::Allocate(values.size() * sizeof(float) + kOverread));
  std::copy(values.begin(), values.end(), padded.data<float>());
  return Operator::Float(weights.filter, padded.data<float>(),
                         weights.bias.data<float>(), clamp.min, clamp.max);
}

class Conv final : public FloatConv {
 public:
  explicit Conv(const FloatWeights& weights) : weights_(weights) {}

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    STRIDER_RETURN_IF_ERROR(Check(input));
    return Runtime::Of(context).status();
  }

  absl::StatusOr<std::string> KernelName(const Context& /*context*/,
                                         const Shape& input) const override {
    STRIDER_RETURN_IF_ERROR(Check(input));
    return kKernelName;
  }

  absl::Status Run(Context& context, const FloatConvRun& run) const override {
    STRIDER_RETURN_IF_ERROR(Check(run.input.shape()));
    if (run.kernel_name != nullptr) *run.kernel_name = kKernelName;
    const Activation clamp = run.post.activation;
    const float* residual =
        run.post.residual ? run.post.residual->data<float>() : nullptr;
    const auto epilogue = [&](const void* sums, int64_t first, int64_t count) {
      AddAndClamp(static_cast<const float*>(sums),
                  residual != nullptr ? residual + first : nullptr, clamp,
                  count, run.output.data<float>() + first);
    };
    Job job = {weights_.filter, run.input, run.output};
    // Older versions refuse a range of one value.
    if (run.post.residual || clamp.min == clamp.max)
      job.epilogue.emplace(epilogue);
    const Activation fused = job.epilogue ? Activation() : clamp;
    return operators_.Use(
        context, {fused.min, fused.max}, [&] { return Pack(weights_, fused); },
        [&](Runtime& runtime, Operator& op) {
          return Drive(job, runtime, op);
        });
  }

 private:
  absl::Status Check(const Shape& input) const {
    return CheckSupported(weights_.filter, weights_.algorithm, input);
  }

  const FloatWeights& weights_;
  mutable OperatorCache operators_;
};

}  // namespace
}  // namespace xnnpack

absl::StatusOr<std::unique_ptr<FloatConv>> MakeXnnpackFloatConv(
    const FloatWeights& weights) {
  return std::make_unique<xnnpack::Conv>(weights);
}

}  // namespace strider::internal
