// The native backend's float convolution: picks an algorithm for each shape.

#include <string>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv_backend.h"
#include "strider/ops/cpu/direct/conv.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/cpu/fast_conv/choice.h"
#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/packing_cache.h"

namespace strider::internal {
namespace {

// The weights as one algorithm reads them on one instruction set.
struct Form {
  std::string Name() const {
    const auto* direct = std::get_if<PackedFilter>(&packed);
    return absl::StrCat(direct != nullptr
                            ? direct->layout.name
                            : std::get<FastConvFilter>(packed).scheme->name,
                        "/", IsaName(kernels->isa));
  }

  const FloatKernels* kernels;
  std::variant<PackedFilter, FastConvFilter> packed;
};

class NativeFloatConv final : public FloatConv {
 public:
  NativeFloatConv(const FloatWeights& weights, const SchemeChoice& choice)
      : weights_(weights), choice_(choice) {}

  absl::Status PackUnlessShapeDecides(Isa isa) const {
    if (!choice_.always_direct()) return absl::OkStatus();
    return Get(KernelsFor<FloatKernels>(isa), nullptr).status();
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
    const EpilogueArgs epilogue =
        FloatEpilogueArgs(weights_.bias.data<float>(), run.post.activation);
    const ConvArgs args = {
        .filter = weights_.filter,
        .conversion = {.convert = form->kernels->copy, .is_identity = true},
        .epilogue = &epilogue,
        .input = run.input,
        .output = run.output,
        .residual =
            run.post.residual ? run.post.residual->raw_data() : nullptr};
    return std::visit(
        [&](const auto& packed) { return RunConv(context, args, packed); },
        form->packed);
  }

 private:
  absl::StatusOr<const Form*> FormFor(Isa isa, const Shape& input) const {
    const Shape output = weights_.filter.Images(input);
    const auto& kernels = KernelsFor<FloatKernels>(isa);
    return Get(kernels,
               choice_.For(output, KernelsFor<FloatFastConvKernels>(isa),
                           {1, kernels.gemm.cycles_per_k_step}));
  }

  absl::StatusOr<const Form*> Get(const FloatKernels& kernels,
                                  const Scheme* scheme) const {
    return forms_.Get({kernels.isa, scheme}, [&]() -> absl::StatusOr<Form> {
      if (scheme == nullptr) {
        STRIDER_ASSIGN_OR_RETURN(PackedFilter packed, PackDirect(kernels));
        return Form{&kernels, std::move(packed)};
      }
      STRIDER_ASSIGN_OR_RETURN(
          FastConvFilter packed,
          FastConvFilter::Pack(weights_.filter, *scheme,
                               KernelsFor<FloatFastConvKernels>(kernels.isa),
                               weights_.values.data<float>()));
      return Form{&kernels, std::move(packed)};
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
  const SchemeChoice choice_;
  mutable PackingCache<std::pair<Isa, const Scheme*>, Form> forms_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FloatConv>> MakeNativeFloatConv(
    const FloatWeights& weights) {
  STRIDER_ASSIGN_OR_RETURN(
      const SchemeChoice choice,
      SchemeChoice::ForFloats(weights.filter, weights.algorithm,
                              weights.values.data<float>()));
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  auto conv = std::make_unique<NativeFloatConv>(weights, choice);
  STRIDER_RETURN_IF_ERROR(conv->PackUnlessShapeDecides(isa));
  return conv;
}

}  // namespace strider::internal
