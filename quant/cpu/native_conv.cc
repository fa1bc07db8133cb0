#include "strider/quant/cpu/native_conv.h"

#include <algorithm>
#include <atomic>
#include <string>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/direct_conv.h"
#include "strider/quant/cpu/int8_forms.h"
#include "strider/quant/qparams_checks.h"

namespace strider::internal {
namespace {

// Whether any value is above `limit`, counted from the least of its type. Uses
// the threads of `context` unless that is null.
absl::StatusOr<bool> AnyAbove(const Int8Kernels& kernels,
                              const ConstTensorView& values, int32_t limit,
                              Context* context) {
  // Small, so that full-range input is recognized at once.
  constexpr int64_t kBlock = 4096;
  constexpr int64_t kTask = 64 * kBlock;
  const auto* bytes = static_cast<const uint8_t*>(values.raw_data());
  const int64_t size = values.shape().num_elements();
  std::atomic<bool> found = false;
  const auto search = [&](int64_t begin, int64_t end) {
    for (; begin < end && !found; begin += kBlock) {
      if (kernels.max_byte(bytes + begin, std::min(kBlock, end - begin),
                           UnsignedFlip(values.dtype())) > limit) {
        found = true;
      }
    }
  };
  const int64_t alone = context != nullptr ? std::min(size, kBlock) : size;
  search(0, alone);
  if (found || alone == size) return found.load();
  STRIDER_RETURN_IF_ERROR(context->ParallelFor(
      {.name = "input range", .tasks = CeilDiv(size, kTask)},
      [&](int64_t task, std::byte* /*scratch*/) {
        search(task * kTask, std::min(size, (task + 1) * kTask));
      }));
  return found.load();
}

RequantizeArgs Requantization(const Int8Weights& weights, float input_scale,
                              int32_t operand_zero_point,
                              const QuantizedOutput& output,
                              const QuantizedPostOps& post) {
  const int32_t min = QuantizedMin(output.values.dtype());
  RequantizeArgs args = {
      .weight_scales = weights.scales.data<float>(),
      .bias = weights.bias.data<float>(),
      .weight_sums = weights.sums.data<int32_t>(),
      .input_scale = input_scale,
      .operand_zero_point = operand_zero_point,
      .output_scale = output.params.scale,
      .output_zero_point = output.params.zero_point,
      .output_min = post.relu ? output.params.zero_point : min,
      .output_max = min + 255};
  if (post.residual) {
    const DType dtype = post.residual->values.dtype();
    args.residual_scale = post.residual->params.scale;
    args.residual_flip = UnsignedFlip(dtype);
    args.residual_zero_point = static_cast<uint8_t>(
        post.residual->params.zero_point - QuantizedMin(dtype));
  }
  return args;
}

class NativeInt8Conv final : public Int8Conv {
 public:
  explicit NativeInt8Conv(const Int8Weights& weights) : weights_(weights) {}

  // Packs the form for an input that is within, or beyond, any limit.
  absl::Status Pack(Isa isa, bool beyond_limit) const {
    return forms_
        .Choose(DotProductKernelsFor<Int8Kernels>(isa),
                [=](int32_t /*limit*/) { return beyond_limit; })
        .status();
  }

  absl::Status Prepare(const Context& context,
                       const Shape& /*input*/) const override {
    return Pack(context.isa(), /*beyond_limit=*/true);
  }

  absl::StatusOr<std::string> KernelName(
      const Context& context, const QuantizedInput& input) const override {
    STRIDER_ASSIGN_OR_RETURN(const Int8Form* form,
                             FormFor(context.isa(), input, nullptr));
    return form->Name();
  }

  absl::Status Run(Context& context, const Int8ConvRun& run) const override {
    const QuantizedInput& input = run.input;
    const QuantizedPostOps& post = run.post;
    STRIDER_ASSIGN_OR_RETURN(const Int8Form* form,
                             FormFor(context.isa(), input, &context));
    if (run.kernel_name != nullptr) *run.kernel_name = form->Name();
    const Int8Form::Staging staging =
        form->StagingFor(input.values.dtype(), input.params.zero_point);
    const RequantizeArgs epilogue =
        Requantization(weights_, input.params.scale, staging.operand_zero_point,
                       run.output, post);
    return RunDirectConv(
        context, {.filter = weights_.filter,
                  .packed = form->packed,
                  .conversion = staging.conversion,
                  .epilogue = &epilogue,
                  .input = input.values,
                  .output = run.output.values,
                  .residual = post.residual ? post.residual->values.raw_data()
                                            : nullptr});
  }

 private:
  // `threads` may be null.
  absl::StatusOr<const Int8Form*> FormFor(Isa isa, const QuantizedInput& input,
                                          Context* threads) const {
    const auto& kernels = DotProductKernelsFor<Int8Kernels>(isa);
    return forms_.Choose(kernels, [&](int32_t limit) -> absl::StatusOr<bool> {
      const bool padded =
          weights_.filter.y.padded() || weights_.filter.x.padded();
      const int32_t padding =
          input.params.zero_point - QuantizedMin(input.values.dtype());
      if (padded && padding > limit) return true;
      return AnyAbove(kernels, input.values, limit, threads);
    });
  }

  const Int8Weights& weights_;
  mutable Int8Forms forms_{weights_};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Int8Conv>> MakeNativeInt8Conv(
    const Int8Weights& weights) {
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  auto conv = std::make_unique<NativeInt8Conv>(weights);
  STRIDER_RETURN_IF_ERROR(conv->Pack(isa, /*beyond_limit=*/false));
  return conv;
}

}  // namespace strider::internal
