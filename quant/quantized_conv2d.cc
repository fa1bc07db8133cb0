#include "strider/quant/quantized_conv2d.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv_trace.h"
#include "strider/ops/cpu/direct_conv.h"
#include "strider/profiler/scope.h"
#include "strider/quant/cpu/int8_forms.h"
#include "strider/quant/qparams_checks.h"

namespace strider {
namespace {

using internal::CheckQuantized;
using internal::Int8Form;
using internal::Int8Kernels;
using internal::Int8Weights;
using internal::QuantizedMin;
using internal::UnsignedFlip;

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

// PyTorch's names for the four fusions.
const char* OperatorName(const QuantizedPostOps& post) {
  if (post.residual)
    return post.relu ? "quantized::conv2d_add_relu" : "quantized::conv2d_add";
  return post.relu ? "quantized::conv2d_relu" : "quantized::conv2d";
}

absl::Status CheckResidual(const QuantizedInput& residual) {
  STRIDER_RETURN_IF_ERROR(
      CheckQuantized("residual", residual.values, residual.params));
  if (std::isinf(residual.params.scale * 255)) {
    return absl::InvalidArgumentError(
        absl::StrCat("residual scale is ", residual.params.scale,
                     " but 255 times it must be finite"));
  }
  return absl::OkStatus();
}

internal::RequantizeArgs Requantization(const Int8Weights& weights,
                                        float input_scale,
                                        int32_t operand_zero_point,
                                        const QuantizedOutput& output,
                                        const QuantizedPostOps& post) {
  const int32_t min = QuantizedMin(output.values.dtype());
  internal::RequantizeArgs args = {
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

}  // namespace

class QuantizedConv2d::Impl {
 public:
  Impl(const ConvOptions& options, Int8Weights weights, bool has_bias)
      : options(options), weights(std::move(weights)), has_bias(has_bias) {}

  // Packs the form for an input that is within, or beyond, any limit.
  absl::Status Pack(Isa isa, bool beyond_limit) const {
    return forms_
        .Choose(DotProductKernelsFor<Int8Kernels>(isa),
                [=](int32_t /*limit*/) { return beyond_limit; })
        .status();
  }

  // `input` has been checked. `threads` may be null.
  absl::StatusOr<const Int8Form*> FormFor(Isa isa, const QuantizedInput& input,
                                          Context* threads) const {
    const auto& kernels = DotProductKernelsFor<Int8Kernels>(isa);
    return forms_.Choose(kernels, [&](int32_t limit) -> absl::StatusOr<bool> {
      const bool padded =
          weights.filter.y.padded() || weights.filter.x.padded();
      const int32_t padding =
          input.params.zero_point - QuantizedMin(input.values.dtype());
      if (padded && padding > limit) return true;
      return AnyAbove(kernels, input.values, limit, threads);
    });
  }

  const ConvOptions options;
  const Int8Weights weights;
  const bool has_bias;

 private:
  mutable internal::Int8Forms forms_{weights};
};

absl::StatusOr<QuantizedConv2d> QuantizedConv2d::Create(
    const ConvOptions& options, const ConstTensorView& weights,
    const Quantization& quantization,
    const std::optional<ConstTensorView>& bias) {
  STRIDER_ASSIGN_OR_RETURN(
      Int8Weights checked,
      Int8Weights::Create(options, weights, quantization, bias));
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  auto impl = std::make_shared<const Impl>(options, std::move(checked),
                                           bias.has_value());
  STRIDER_RETURN_IF_ERROR(impl->Pack(isa, /*beyond_limit=*/false));
  return QuantizedConv2d(std::move(impl));
}

absl::StatusOr<QuantizedConv2d::Unpacked> QuantizedConv2d::Unpack() const {
  const Int8Weights& weights = impl_->weights;
  STRIDER_ASSIGN_OR_RETURN(Tensor values,
                           Tensor::CopyOf(weights.values, Layout::kContiguous));
  Unpacked unpacked = {impl_->options, std::move(values), weights.quantization};
  if (impl_->has_bias) {
    const ConstTensorView bias(weights.bias.data<float>(),
                               {weights.filter.out_channels()});
    STRIDER_ASSIGN_OR_RETURN(unpacked.bias,
                             Tensor::CopyOf(bias, Layout::kContiguous));
  }
  return unpacked;
}

absl::StatusOr<Shape> QuantizedConv2d::OutputShape(const Shape& input) const {
  return impl_->weights.filter.OutputShape(input);
}

absl::Status QuantizedConv2d::Prepare(const Context& context,
                                      const Shape& input) const {
  STRIDER_RETURN_IF_ERROR(OutputShape(input).status());
  return impl_->Pack(context.isa(), /*beyond_limit=*/true);
}

absl::StatusOr<std::string> QuantizedConv2d::KernelName(
    const Context& context, const QuantizedInput& input) const {
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", input.values, input.params));
  STRIDER_RETURN_IF_ERROR(OutputShape(input.values.shape()).status());
  STRIDER_ASSIGN_OR_RETURN(const Int8Form* form,
                           impl_->FormFor(context.isa(), input, nullptr));
  return form->Name();
}

absl::Status QuantizedConv2d::Run(Context& context, const QuantizedInput& input,
                                  const QuantizedOutput& output,
                                  const QuantizedPostOps& post) const {
  profiler::Scope scope(OperatorName(post), profiler::Category::kOperator);
  const Int8Weights& weights = impl_->weights;
  const ConstTensorView* residual =
      post.residual ? &post.residual->values : nullptr;
  STRIDER_RETURN_IF_ERROR(CheckQuantized("input", input.values, input.params));
  STRIDER_RETURN_IF_ERROR(
      CheckQuantized("output", output.values, output.params));
  if (post.residual) STRIDER_RETURN_IF_ERROR(CheckResidual(*post.residual));
  STRIDER_RETURN_IF_ERROR(
      weights.filter.CheckRun(input.values, output.values, residual));
  STRIDER_RETURN_IF_ERROR(
      weights.CheckScales(input.params.scale, output.params.scale));

  STRIDER_ASSIGN_OR_RETURN(const Int8Form* form,
                           impl_->FormFor(context.isa(), input, &context));
  if (scope.recording()) {
    internal::Describe(
        {weights.filter, input.values, weights.values, impl_->has_bias,
         residual, output.values.shape(), form->Name()},
        scope);
  }
  const Int8Form::Staging staging =
      form->StagingFor(input.values.dtype(), input.params.zero_point);
  const internal::RequantizeArgs epilogue = Requantization(
      weights, input.params.scale, staging.operand_zero_point, output, post);
  return internal::RunDirectConv(
      context,
      {.filter = weights.filter,
       .packed = form->packed,
       .conversion = staging.conversion,
       .epilogue = &epilogue,
       .input = input.values,
       .output = output.values,
       .residual = residual != nullptr ? residual->raw_data() : nullptr});
}

}  // namespace strider
