// The native backend's float convolution: picks an algorithm for each shape.

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/errors.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv_backend.h"
#include "strider/ops/cpu/cropped_conv.h"
#include "strider/ops/cpu/depth_parts.h"
#include "strider/ops/cpu/direct/conv.h"
#include "strider/ops/cpu/direct/cost.h"
#include "strider/ops/cpu/epilogue_setup.h"
#include "strider/ops/cpu/fast_conv/choice.h"
#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/cpu/float_packing.h"
#include "strider/ops/packing_cache.h"

namespace strider::internal {
namespace {

// Cut factors round differently from plain ones, so they have to win clearly.
constexpr double kMinCutGain = 1.08;
// With fewer channels a group, they never do.
constexpr int64_t kMinCutOutputs = 16;

// With neither a scheme nor GEMM kernels, it is lanewise.
struct Method {
  friend auto operator<=>(const Method&, const Method&) = default;

  const FloatKernels* kernels;
  GemmMethod gemm;
  const Scheme* scheme = nullptr;
  bool in_parts = false;  // See depth_parts.h.
};

// The weights as one method reads them.
struct Form {
  std::string name;
  bool reads_floats;
  std::variant<PackedFilter, FastConvFilter, DepthParts> packed;
};

class NativeFloatConv final : public FloatConv {
 public:
  NativeFloatConv(const FloatWeights& weights, const SchemeChoice& choice,
                  bool may_cut)
      : weights_(weights), choice_(choice), may_cut_(may_cut) {}

  absl::Status PackUnlessShapeDecides(Isa isa) const {
    const bool cuts = may_cut_ && (weights_.precision == Precision::kFast ||
                                   isa == Isa::kAmx);
    if (cuts || !choice_.always_direct()) return absl::OkStatus();
    return Get(PlainDirect(isa)).status();
  }

  absl::Status Prepare(const Context& context,
                       const Shape& input) const override {
    return FormFor(context.isa(), input).status();
  }

  absl::StatusOr<std::string> KernelName(const Context& context,
                                         const Shape& input) const override {
    STRIDER_ASSIGN_OR_RETURN(const Form* form, FormFor(context.isa(), input));
    return form->name;
  }

  absl::Status Run(Context& context, const FloatConvRun& run) const override {
    const EpilogueArgs epilogue =
        FloatEpilogueArgs(weights_.bias.data<float>(), run.post, context.isa());
    STRIDER_ASSIGN_OR_RETURN(
        const Form* form,
        FormFor(
            context.isa(), run.input.shape(),
            !run.post.residual || epilogue.before_residual.apply == nullptr));
    if (run.kernel_name != nullptr) *run.kernel_name = form->name;
    const ConvArgs args = {
        .filter = weights_.filter,
        .conversion = {.is_identity = form->reads_floats},
        .epilogue = &epilogue,
        .input = run.input,
        .output = run.output,
        .residual = run.post.residual ? run.post.residual->raw_data() : nullptr,
        .pitches = Extras::Of(run.post.extras).pitches};
    return std::visit(
        [&](const auto& packed) { return RunConv(context, args, packed); },
        form->packed);
  }

 private:
  // The way to multiply whole floats directly, whatever the shape.
  Method PlainDirect(Isa isa) const {
    const ConvFilter& filter = weights_.filter;
    const auto& kernels = KernelsFor<FloatKernels>(isa);
    if (weights_.algorithm == ConvAlgorithm::kInnerProduct)
      return {&kernels, {&KernelsFor<InnerProductKernels>(isa).gemm}};
    const bool fits = FitsLanewise(filter, kernels.lanewise);
    if (fits &&
        (filter.group_inputs == 1 || IsDiagonal(filter, kernels.lanewise)))
      return {&kernels};
    if (filter.group_outputs >= kernels.gemm.lanes)
      return {&kernels, {&kernels.gemm}};
    const Shape output = TypicalOutput(filter);
    const double gemm = DirectCycles(filter, output, {&kernels.gemm});
    const double dots = DirectCycles(filter, output, {&kernels.dots});
    if (fits &&
        SpreadCycles(filter, output, kernels.gemm.lanes) < std::min(gemm, dots))
      return {&kernels};
    return {&kernels, {dots < gemm ? &kernels.dots : &kernels.gemm}};
  }

  Method Fastest(Isa isa, const Shape& output, bool may_part) const {
    const ConvFilter& filter = weights_.filter;
    Method best = PlainDirect(isa);
    if (!may_cut_ && choice_.always_direct()) return best;
    const bool forced = weights_.algorithm == ConvAlgorithm::kInt16;
    double least = DirectCycles(filter, output,
                                best.gemm.kernels != nullptr
                                    ? best.gemm
                                    : GemmMethod{&best.kernels->gemm});
    const auto consider = [&](const GemmKernels& kernels,
                              bool in_parts = false) {
      const double cycles =
          kMinCutGain * (in_parts
                             ? DepthParts::Cycles(filter, output, {&kernels})
                             : DirectCycles(filter, output, {&kernels}));
      if (cycles >= least) return;
      least = cycles;
      best.gemm = {&kernels};
      best.in_parts = in_parts;
    };
    const auto* amx = AmxKernelsFor<FloatAmxKernels>(isa);
    const bool fast = may_cut_ && weights_.precision == Precision::kFast;
    if (forced) {
      best.gemm = {&DotProductKernelsFor<Int16Kernels>(isa).scaled};
      if (amx != nullptr &&
          std::isfinite(DirectCycles(filter, output, {&amx->scaled})))
        best.gemm = {&amx->scaled};
      return best;
    }
    if (fast) consider(DotProductKernelsFor<Int16Kernels>(isa).scaled);
    if (fast && amx != nullptr) consider(amx->scaled);
    if (may_cut_ && amx != nullptr &&
        weights_.algorithm == ConvAlgorithm::kAuto) {
      const GemmKernels& kernels =
          fast ? amx->three_products : amx->six_products;
      consider(kernels);
      if (may_part) consider(kernels, /*in_parts=*/true);
    }
    const Scheme* scheme =
        choice_.For(output, KernelsFor<FloatFastConvKernels>(isa), least);
    return scheme != nullptr ? Method{best.kernels, {}, scheme} : best;
  }

  absl::StatusOr<const Form*> FormFor(Isa isa, const Shape& input,
                                      bool may_part = true) const {
    return Get(Fastest(isa, weights_.filter.Images(input), may_part));
  }

  absl::StatusOr<const Form*> Get(const Method& method) const {
    return forms_.Get(method, [&] {
      return weights_.WithValues([&](const Tensor& values) {
        return Pack(method, values.data<float>());
      });
    });
  }

  absl::StatusOr<Form> Pack(const Method& method, const float* values) const {
    const ConvFilter& filter = weights_.filter;
    const Isa isa = method.kernels->gemm.isa;
    if (method.scheme != nullptr) {
      STRIDER_ASSIGN_OR_RETURN(
          FastConvFilter packed,
          FastConvFilter::Pack(filter, *method.scheme,
                               KernelsFor<FloatFastConvKernels>(isa), values));
      return Form{absl::StrCat(method.scheme->name, "/", IsaName(isa)), true,
                  std::move(packed)};
    }
    if (method.in_parts) {
      STRIDER_ASSIGN_OR_RETURN(DepthParts parts,
                               DepthParts::Pack(filter, method.gemm, values));
      std::string name = parts.packed[0].layout.name;
      return Form{std::move(name), false, std::move(parts)};
    }
    const GemmKernels* gemm = method.gemm.kernels;
    STRIDER_ASSIGN_OR_RETURN(
        PackedFilter packed,
        gemm != nullptr ? PackFloats(filter, method.gemm, values)
                        : PackFloats(filter, method.kernels->lanewise, values));
    std::string name = packed.layout.name;
    return Form{std::move(name),
                gemm == nullptr || gemm->element_bytes == sizeof(float),
                std::move(packed)};
  }

  const FloatWeights& weights_;
  const SchemeChoice choice_;
  const bool may_cut_;
  mutable PackingCache<Method, Form> forms_;
};

// Whether the factors may be cut into int16s or bfloat16s.
absl::StatusOr<bool> MayCut(const FloatWeights& weights) {
  if (weights.algorithm == ConvAlgorithm::kInnerProduct) return false;
  const bool fast = weights.precision == Precision::kFast;
  if (weights.algorithm != ConvAlgorithm::kInt16) {
    return weights.filter.group_outputs >= kMinCutOutputs &&
           (fast || (weights.algorithm == ConvAlgorithm::kAuto &&
                     SupportedIsas().back() == Isa::kAmx)) &&
           CanBeCut(weights.values.elements<float>());
  }
  if (!fast) return Invalid("algorithm is int16, which needs precision fast");
  if (CanBeCut(weights.values.elements<float>())) return true;
  return Invalid(
      "algorithm is int16, which needs finite weights, the largest of which is "
      "from 2^-40 to 2^40");
}

absl::StatusOr<std::unique_ptr<FloatConv>> MakeWhole(
    const FloatWeights& weights) {
  STRIDER_ASSIGN_OR_RETURN(
      const SchemeChoice choice,
      SchemeChoice::ForFloats(weights.filter, weights.algorithm,
                              weights.values.data<float>()));
  STRIDER_ASSIGN_OR_RETURN(const Isa isa, DefaultIsa());
  STRIDER_ASSIGN_OR_RETURN(const bool may_cut, MayCut(weights));
  auto conv = std::make_unique<NativeFloatConv>(weights, choice, may_cut);
  STRIDER_RETURN_IF_ERROR(conv->PackUnlessShapeDecides(isa));
  return conv;
}

absl::StatusOr<FloatWeights> WeightsOfPiece(const CroppedFilter& piece,
                                            const FloatWeights& whole,
                                            const Tensor& all) {
  STRIDER_ASSIGN_OR_RETURN(Tensor values, WeightsOf(piece, whole.filter, all));
  STRIDER_ASSIGN_OR_RETURN(
      Buffer bias,
      MakeChannelArray<float>(whole.filter.out_channels(), [&](int64_t c) {
        return whole.bias.data<float>()[c];
      }));
  // A piece's weights may all be tiny, though the whole's were accepted.
  const bool uncut = whole.algorithm == ConvAlgorithm::kInt16 &&
                     !CanBeCut(values.elements<float>());
  return FloatWeights{
      piece.filter,    uncut ? ConvAlgorithm::kDirect : whole.algorithm,
      whole.precision, std::move(values),
      std::move(bias), whole.has_bias};
}

absl::StatusOr<std::vector<FloatWeights>> CropWeights(const FloatWeights& whole,
                                                      const Crop& crop) {
  return whole.WithValues(
      [&](const Tensor& all) -> absl::StatusOr<std::vector<FloatWeights>> {
        std::vector<FloatWeights> pieces;
        for (const CroppedFilter& piece : PiecesOf(whole.filter, crop)) {
          STRIDER_ASSIGN_OR_RETURN(FloatWeights own,
                                   WeightsOfPiece(piece, whole, all));
          pieces.push_back(std::move(own));
        }
        return pieces;
      });
}

}  // namespace

absl::StatusOr<std::unique_ptr<FloatConv>> MakeNativeFloatConv(
    const FloatWeights& weights) {
  return CroppedConv<FloatWeights, Shape, FloatConvRun>::Create(
      weights, MakeWhole, CropWeights);
}

}  // namespace strider::internal
