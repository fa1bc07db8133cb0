#include "strider/ops/cpu/native_conv.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/direct_conv.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/cpu/winograd/choice.h"
#include "strider/ops/cpu/winograd/pack.h"
#include "strider/ops/cpu/winograd/winograd_conv.h"
#include "strider/ops/packing_cache.h"

namespace strider::internal {
namespace {

// The weights as one algorithm reads them on one instruction set.
struct Form {
  std::string Name() const {
    return absl::StrCat(packed.layout.name, "/", IsaName(kernels->isa));
  }

  const FloatKernels* kernels;
  int winograd_side;  // 0 for direct convolution.
  PackedFilter packed;
};

class NativeFloatConv final : public FloatConv {
 public:
  explicit NativeFloatConv(const FloatWeights& weights) : weights_(weights) {}

  absl::Status PackUnlessShapeDecides(Isa isa) const {
    if (MayUseWinograd(weights_.filter, weights_.algorithm)) {
      return absl::OkStatus();
    }
    return Get(KernelsFor<FloatKernels>(isa), 0).status();
  }

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    return FormFor(context.isa(), input).status();
  }

  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Shape& input) const override {
    STRIDER_ASSIGN_OR_RETURN(const Form* form, FormFor(context.isa(), input));
    return form->Name();
  }

  absl::Status Run(Context& context, const FloatConvRun& run) const override {
    STRIDER_ASSIGN_OR_RETURN(const Form* form,
                             FormFor(context.isa(), run.input.shape()));
    if (run.kernel_name != nullptr) *run.kernel_name = form->Name();
    const Activation& clamp = run.post.activation;
    const FloatEpilogueArgs epilogue = {
        weights_.bias.data<float>(), clamp.min, clamp.max,
        clamp.min != Activation().min, clamp.max != Activation().max};
    const ConvArgs args = {
        .filter = weights_.filter,
        .packed = form->packed,
        .conversion = {.convert = form->kernels->copy, .is_identity = true},
        .epilogue = &epilogue,
        .input = run.input,
        .output = run.output,
        .residual =
            run.post.residual ? run.post.residual->raw_data() : nullptr};
    return form->winograd_side == 0
               ? RunDirectConv(context, args)
               : RunWinogradConv(context, args, form->winograd_side);
  }

 private:
  absl::StatusOr<const Form*> FormFor(Isa isa, const Shape& input) const {
    const ConvFilter& filter = weights_.filter;
    STRIDER_ASSIGN_OR_RETURN(const Shape output, filter.OutputShape(input));
    const auto& kernels = KernelsFor<FloatKernels>(isa);
    return Get(kernels, ChooseWinogradSide(filter, weights_.algorithm, output,
                                           kernels.gemm.lanes));
  }

  absl::StatusOr<const Form*> Get(const FloatKernels& kernels, int side) const {
    return forms_.Get({kernels.isa, side}, [&]() -> absl::StatusOr<Form> {
      STRIDER_ASSIGN_OR_RETURN(
          PackedFilter packed,
          side == 0
              ? PackDirect(kernels)
              : PackWinograd(weights_.filter, weights_.values.data<float>(),
                             side, kernels.gemm));
      return Form{&kernels, side, std::move(packed)};
    });
  }

  absl::StatusOr<PackedFilter> PackDirect(const FloatKernels& kernels) const {
    const ConvFilter& filter = weights_.filter;
    const float* values = weights_.values.data<float>();
    const int64_t depth = filter.depth();
    return PackFilter<float>(
        filter,
        FitsLanewise(filter, kernels.lanewise, kernels.gemm.lanes)
            ? PanelLayout::ForLanewise(filter, kernels.lanewise)
            : PanelLayout::ForGemm(filter, kernels.gemm, sizeof(float)),
        [=](int64_t channel, int64_t i) {
          return values[channel * depth + i];
        });
  }

  const FloatWeights& weights_;
  mutable PackingCache<std::pair<Isa, int>, Form> forms_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FloatConv>> MakeNativeFloatConv(
    const FloatWeights& weights) {
  if (weights.algorithm == ConvAlgorithm::kWinograd) {
    STRIDER_RETURN_IF_ERROR(CheckWinograd(weights.filter));
  }
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  auto conv = std::make_unique<NativeFloatConv>(weights);
  STRIDER_RETURN_IF_ERROR(conv->PackUnlessShapeDecides(isa));
  return conv;
}

}  // namespace strider::internal
