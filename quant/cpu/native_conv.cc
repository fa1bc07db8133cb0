// The native backend's int8 convolution: picks exact arithmetic for each input.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string>
#include <variant>
#include <vector>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/cropped_conv.h"
#include "strider/ops/cpu/direct/conv.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/quant/conv_backend.h"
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

EpilogueArgs Requantization(const Int8Weights& weights, float input_scale,
                            int32_t operand_zero_point,
                            const QuantizedOutput& output,
                            const QuantizedPostOps& post) {
  const Extras extras = Extras::Of(post.extras);
  EpilogueArgs args = {.bias = weights.bias.data<float>(),
                       .clamp = {.min = post.relu ? 0 : Activation().min},
                       .sums = {.weight_scales = weights.scales.data<float>(),
                                .weight_sums = weights.sums.data<int32_t>(),
                                .input_scale = input_scale,
                                .input_zero_point = operand_zero_point,
                                .float_output = extras.float_output},
                       .bytes = {.scale = 1}};
  if (extras.float_output) return args;
  const int32_t min = QuantizedMin(output.values.dtype());
  args.bytes = {.factors = extras.factors,
                .scale = extras.factors != nullptr ? 1 : output.params.scale,
                .zero_point = output.params.zero_point,
                .min = post.relu ? output.params.zero_point : min,
                .max = min + 255};
  if (post.residual) {
    const DType dtype = post.residual->values.dtype();
    args.bytes.residual_scale = post.residual->params.scale;
    args.bytes.residual_flip = UnsignedFlip(dtype);
    args.bytes.residual_zero_point = static_cast<uint8_t>(
        post.residual->params.zero_point - QuantizedMin(dtype));
  }
  return args;
}

// A function that comes last can scale its results to the output's steps, which
// spares the division. It is not exact anyway.
void LetFunctionDivide(bool has_residual, EpilogueArgs& args) {
  Function& last = has_residual ? args.after_residual : args.before_residual;
  const float scale = last.scale / args.bytes.scale;
  const float shift = last.shift / args.bytes.scale;
  if (last.apply == nullptr || !std::isnormal(scale) || !std::isfinite(shift))
    return;
  last.scale = scale;
  last.shift = shift;
  args.bytes.scale = 1;
}

class NativeInt8Conv final : public Int8Conv {
 public:
  NativeInt8Conv(const Int8Weights& weights, const SchemeChoice& schemes)
      : weights_(weights), forms_(weights, schemes) {}

  absl::Status PackUnlessShapeDecides(Isa isa) const {
    if (forms_.ShapeDecides(isa)) return absl::OkStatus();
    return Pack(isa, Shape(), kNarrowInput);
  }

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    const Shape output = weights_.filter.Images(input);
    STRIDER_RETURN_IF_ERROR(Pack(context.isa(), output, kNarrowInput));
    return Pack(context.isa(), output, kAnyInput);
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
    const Pitches pitches = Extras::Of(post.extras).pitches;
    STRIDER_ASSIGN_OR_RETURN(
        const Int8Form* form,
        FormFor(context.isa(), input, &context, pitches.input != 0));
    if (run.kernel_name != nullptr) *run.kernel_name = form->Name();
    const Int8Form::Staging staging =
        form->StagingFor(input.values.dtype(), input.params.zero_point);
    EpilogueArgs epilogue =
        Requantization(weights_, input.params.scale, staging.operand_zero_point,
                       run.output, post);
    AddFunction(post.extras, post.residual.has_value(), context.isa(),
                epilogue);
    LetFunctionDivide(post.residual.has_value(), epilogue);
    const ConvArgs args = {
        .filter = weights_.filter,
        .conversion = staging.conversion,
        .epilogue = &epilogue,
        .input = input.values,
        .output = run.output.values,
        .residual = post.residual ? post.residual->values.raw_data() : nullptr,
        .pitches = pitches};
    return std::visit(
        [&](const auto& packed) { return RunConv(context, args, packed); },
        form->packed);
  }

 private:
  absl::Status Pack(Isa isa, const Shape& output, int32_t max_input) const {
    STRIDER_ASSIGN_OR_RETURN(const Int8Method method,
                             forms_.Fastest(isa, output, max_input));
    return forms_.Get(method).status();
  }

  // Looks at the values only if they matter, and are side by side. `threads`
  // may be null.
  absl::StatusOr<const Int8Form*> FormFor(Isa isa, const QuantizedInput& input,
                                          Context* threads,
                                          bool pitched = false) const {
    const ConvFilter& filter = weights_.filter;
    const Shape output = filter.Images(input.values.shape());
    STRIDER_ASSIGN_OR_RETURN(Int8Method method,
                             forms_.Fastest(isa, output, kNarrowInput));
    if (method.max_input == kAnyInput) return forms_.Get(method);
    const int32_t padding =
        input.params.zero_point - QuantizedMin(input.values.dtype());
    bool wide = pitched || (filter.padded() && padding > kNarrowInput);
    if (!wide) {
      STRIDER_ASSIGN_OR_RETURN(
          wide, AnyAbove(DotProductKernelsFor<Int8Kernels>(isa), input.values,
                         kNarrowInput, threads));
    }
    if (wide) {
      STRIDER_ASSIGN_OR_RETURN(method, forms_.Fastest(isa, output, kAnyInput));
    }
    return forms_.Get(method);
  }

  const Int8Weights& weights_;
  mutable Int8Forms forms_;
};

absl::StatusOr<std::unique_ptr<Int8Conv>> MakeWhole(
    const Int8Weights& weights) {
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  STRIDER_ASSIGN_OR_RETURN(
      const SchemeChoice schemes,
      SchemeChoice::ForIntegers(weights.filter, weights.algorithm,
                                weights.max_weight, weights.max_sum));
  auto conv = std::make_unique<NativeInt8Conv>(weights, schemes);
  STRIDER_RETURN_IF_ERROR(conv->PackUnlessShapeDecides(isa));
  return conv;
}

absl::StatusOr<std::vector<Int8Weights>> CropWeights(const Int8Weights& whole,
                                                     const Crop& crop) {
  std::vector<Int8Weights> pieces;
  for (const CroppedFilter& piece : PiecesOf(whole.filter, crop)) {
    STRIDER_ASSIGN_OR_RETURN(Tensor values,
                             WeightsOf(piece, whole.filter, whole.values));
    STRIDER_ASSIGN_OR_RETURN(
        Int8Weights own,
        Int8Weights::Create(piece.filter, whole.algorithm, std::move(values),
                            whole.quantization, whole.bias.data<float>()));
    pieces.push_back(std::move(own));
  }
  return pieces;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Int8Conv>> MakeNativeInt8Conv(
    const Int8Weights& weights) {
  return CroppedConv<Int8Weights, QuantizedInput, Int8ConvRun>::Create(
      weights, MakeWhole, CropWeights);
}

}  // namespace strider::internal
