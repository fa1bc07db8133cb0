#include "strider/quant/cpu/int8_forms.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/isa.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/cpu/direct/cost.h"
#include "strider/quant/cpu/saturation.h"
#include "strider/quant/qparams_checks.h"

namespace strider::internal {
namespace {

bool ReadsBytes(const Int8Method& method) {
  return method.lanewise != nullptr
             ? method.lanewise->rows_per_lane == kLaneBytes
             : method.gemm.kernels->element_bytes == 1;
}

bool Saturates(const Int8Method& method) {
  const Int8Kernels& kernels = *method.kernels;
  return kernels.quad_dot == QuadDot::kUnsignedSaturating &&
         (method.gemm.kernels == &kernels.quads ||
          method.gemm.kernels == &kernels.doubled_quads);
}

Int16Sums SumsOf(const Int8Method& method, int32_t max_input) {
  return {max_input, method.gemm.kernels == &method.kernels->doubled_quads};
}

}  // namespace

Int8Form::Staging Int8Form::StagingFor(DType input, int32_t zero_point) const {
  const int32_t unsigned_zero_point = zero_point - QuantizedMin(input);
  // Schemes and lanewise kernels read the padding like the input, before the
  // flip.
  const auto raw_padding = static_cast<uint8_t>(zero_point);
  if (method.scheme != nullptr) {
    return {{.flip = UnsignedFlip(input), .padding_byte = raw_padding},
            unsigned_zero_point};
  }
  const bool raw = method.lanewise != nullptr;
  if (!ReadsBytes(method)) {
    return {{.flip = UnsignedFlip(input),
             .zero_point = static_cast<uint8_t>(unsigned_zero_point),
             .padding_byte = raw ? raw_padding : uint8_t{0}},
            0};
  }
  const DType wanted = method.kernels->quad_dot == QuadDot::kSigned
                           ? DType::kInt8
                           : DType::kUInt8;
  const int32_t moved = unsigned_zero_point + QuantizedMin(wanted);
  return {
      {.is_identity = input == wanted,
       .flip = static_cast<uint8_t>(UnsignedFlip(input) ^ UnsignedFlip(wanted)),
       .padding_byte = raw ? raw_padding : static_cast<uint8_t>(moved)},
      moved};
}

std::string Int8Form::Name() const {
  if (method.scheme == nullptr)
    return std::get<PackedFilter>(packed).layout.name;
  const GemmKernels& pairs = method.kernels->pairs;
  return absl::StrCat(method.scheme->name, pairs.suffix, "/",
                      IsaName(pairs.isa));
}

const GemmKernels* Int8Forms::AmxFor(Isa isa) const {
  const auto* amx = AmxKernelsFor<Int8AmxKernels>(isa);
  const auto& lanewise = DotProductKernelsFor<Int8Kernels>(isa).lanewise_pairs;
  return amx != nullptr && weights_.centered_fit_int8 &&
                 !FitsLanewise(weights_.filter, lanewise)
             ? &amx->bytes
             : nullptr;
}

GemmMethod Int8Forms::BandedOrNot(const GemmKernels& kernels) const {
  const ConvFilter& filter = weights_.filter;
  if (filter.groups == 1 || filter.group_outputs % kernels.lanes == 0)
    return {&kernels};
  const Shape output = TypicalOutput(filter);
  return {&kernels, DirectCycles(filter, output, {&kernels, true}) <
                        DirectCycles(filter, output, {&kernels})};
}

absl::StatusOr<Int8Method> Int8Forms::Fastest(Isa isa, const Shape& output,
                                              int32_t max_input) {
  const auto& kernels = DotProductKernelsFor<Int8Kernels>(isa);
  STRIDER_ASSIGN_OR_RETURN(const Direct* direct,
                           fastest_direct_.Get({isa, max_input}, [&] {
                             return FastestDirect(kernels, max_input);
                           }));
  Int8Method best = direct->method;
  if (!ShapeDecides(isa)) return best;
  const ConvFilter& filter = weights_.filter;
  double least =
      best.lanewise != nullptr
          ? 0
          : DirectCycles(filter, output, best.gemm, direct->extra_cycles);
  if (const GemmKernels* amx = AmxFor(isa)) {
    const GemmMethod tiles = BandedOrNot(*amx);
    if (const double cycles = DirectCycles(filter, output, tiles);
        cycles < least) {
      least = cycles;
      best = {&kernels, tiles};
    }
  }
  const Scheme* scheme = schemes_.For(
      output, DotProductKernelsFor<Int8FastConvKernels>(isa), least);
  return scheme != nullptr ? Int8Method{.kernels = &kernels, .scheme = scheme}
                           : best;
}

absl::StatusOr<Int8Forms::Direct> Int8Forms::FastestDirect(
    const Int8Kernels& kernels, int32_t max_input) const {
  const ConvFilter& filter = weights_.filter;
  const bool fit = !schemes_.never_direct() && weights_.centered_fit_int8;
  if (FitsLanewise(filter, kernels.lanewise_pairs)) {
    const bool quads = fit && kernels.lanewise_quads.lanes != 0;
    return Direct{{.kernels = &kernels,
                   .lanewise = quads ? &kernels.lanewise_quads
                                     : &kernels.lanewise_pairs}};
  }
  Direct best = {{&kernels, BandedOrNot(kernels.pairs)}};
  if (!fit) return best;
  const auto cycles = [&,
                       output = TypicalOutput(filter)](const Direct& direct) {
    return DirectCycles(filter, output, direct.method.gemm,
                        direct.extra_cycles);
  };
  for (const GemmKernels* gemm :
       {&kernels.quads, &kernels.doubled_quads, &kernels.dots}) {
    if (gemm->lanes == 0) continue;
    Direct next = {{&kernels, BandedOrNot(*gemm)}};
    if (Saturates(next.method)) {
      STRIDER_ASSIGN_OR_RETURN(
          const PackedFilter bytes,
          PackGemm<int8_t>(filter, next.method.gemm, weights_.Centered()));
      const double extra_steps =
          MeanExtraSteps(bytes, SumsOf(next.method, max_input));
      // Otherwise no run has to look at its input.
      if (extra_steps > 0 ||
          MeanExtraSteps(bytes, SumsOf(next.method, kAnyInput)) > 0)
        next.method.max_input = max_input;
      next.extra_cycles = extra_steps /
                          static_cast<double>(bytes.layout.k_steps) *
                          kernels.quads.cycles_per_k_step;
    }
    if (cycles(next) <= cycles(best)) best = next;
  }
  return best;
}

absl::StatusOr<const Int8Form*> Int8Forms::Get(const Int8Method& method) {
  return forms_.Get(method, [&]() -> absl::StatusOr<Int8Form> {
    if (method.scheme == nullptr) {
      STRIDER_ASSIGN_OR_RETURN(PackedFilter packed, PackDirect(method));
      return Int8Form{method, std::move(packed)};
    }
    STRIDER_ASSIGN_OR_RETURN(FastConvFilter packed, PackFastConv(method));
    return Int8Form{method, std::move(packed)};
  });
}

absl::StatusOr<PackedFilter> Int8Forms::PackDirect(
    const Int8Method& method) const {
  const ConvFilter& filter = weights_.filter;
  const auto weight = weights_.Centered();
  if (method.lanewise != nullptr) {
    return ReadsBytes(method)
               ? PackLanewise<int8_t>(filter, *method.lanewise, weight)
               : PackLanewise<int16_t>(filter, *method.lanewise, weight);
  }
  if (!ReadsBytes(method))
    return PackGemm<int16_t>(filter, method.gemm, weight);
  STRIDER_ASSIGN_OR_RETURN(PackedFilter bytes,
                           PackGemm<int8_t>(filter, method.gemm, weight));
  if (!Saturates(method)) return bytes;
  return WithoutSaturation(bytes, SumsOf(method, method.max_input));
}

absl::StatusOr<FastConvFilter> Int8Forms::PackFastConv(
    const Int8Method& method) const {
  std::vector<int32_t> zero_points(weights_.filter.out_channels());
  for (int64_t c = 0; c < std::ssize(zero_points); ++c)
    zero_points[c] = weights_.params(c).zero_point;
  return FastConvFilter::Pack(
      weights_.filter, *method.scheme,
      DotProductKernelsFor<Int8FastConvKernels>(method.kernels->pairs.isa),
      weights_.values.data<int8_t>(), zero_points.data());
}

}  // namespace strider::internal
