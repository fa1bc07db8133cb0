#include "strider/quant/cpu/int8_forms.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/core/isa.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/quant/cpu/saturation.h"
#include "strider/quant/qparams_checks.h"

namespace strider::internal {
namespace {

// Float32 holds every integer up to this.
constexpr int64_t kMaxExactFloat = int64_t{1} << 24;

const GemmKernels& ByteKernels(const Int8Kernels& kernels, bool doubled) {
  return doubled ? kernels.doubled_quads : kernels.quads;
}

ConvFilter Joined(ConvFilter filter, int64_t groups) {
  filter.groups /= groups;
  filter.group_inputs *= groups;
  filter.group_outputs *= groups;
  return filter;
}

// Two groups of half a vector each waste half of a dot product instruction,
// which is still twice what floats do. Narrower ones would gain nothing.
bool PairsGroups(const ConvFilter& filter, const Int8Kernels& kernels) {
  return kernels.quad_dot != QuadDot::kUnsignedSaturating &&
         filter.groups % 2 == 0 && filter.group_inputs >= kLaneBytes &&
         2 * filter.group_inputs == kernels.quads.lanes &&
         filter.group_outputs == filter.group_inputs;
}

}  // namespace

Int8Form::Staging Int8Form::StagingFor(DType input, int32_t zero_point) const {
  const auto& kernels = DotProductKernelsFor<Int8Kernels>(method.isa);
  const int32_t unsigned_zero_point = zero_point - QuantizedMin(input);
  if (method.scheme != nullptr) {
    // Here the padding is read like the input, before the flip.
    return {{.flip = UnsignedFlip(input),
             .padding_byte = static_cast<uint8_t>(zero_point)},
            unsigned_zero_point};
  }
  if (method.operands != Operands::kBytes) {
    return {{.convert = method.operands == Operands::kFloat ? kernels.to_float
                                                            : kernels.to_int16,
             .flip = UnsignedFlip(input),
             .zero_point = static_cast<uint8_t>(unsigned_zero_point)},
            0};
  }
  const DType wanted =
      kernels.quad_dot == QuadDot::kSigned ? DType::kInt8 : DType::kUInt8;
  const int32_t moved = unsigned_zero_point + QuantizedMin(wanted);
  return {
      {.convert = kernels.to_bytes,
       .is_identity = input == wanted,
       .flip = static_cast<uint8_t>(UnsignedFlip(input) ^ UnsignedFlip(wanted)),
       .padding_byte = static_cast<uint8_t>(moved)},
      moved};
}

std::string Int8Form::Name() const {
  // In the order of the enumerators.
  constexpr const char* kOperandNames[] = {"f32", "i8", "i16"};
  return absl::StrCat(method.scheme != nullptr
                          ? method.scheme->name
                          : std::get<PackedFilter>(packed).layout.name,
                      "_", kOperandNames[static_cast<int>(method.operands)],
                      method.doubled ? "x2/" : "/", IsaName(method.isa));
}

absl::StatusOr<Int8Method> Int8Forms::Fastest(Isa isa, const Shape& output,
                                              int32_t max_input) {
  const auto& kernels = DotProductKernelsFor<Int8Kernels>(isa);
  STRIDER_ASSIGN_OR_RETURN(const Direct* direct,
                           fastest_direct_.Get({isa, max_input}, [&] {
                             return FastestDirect(kernels, max_input);
                           }));
  const Scheme* scheme = schemes_.For(
      output, DotProductKernelsFor<Int8FastConvKernels>(isa), direct->rate);
  return scheme != nullptr ? Int8Method{isa, Operands::kInt16, scheme}
                           : direct->method;
}

absl::StatusOr<Int8Forms::Direct> Int8Forms::FastestDirect(
    const Int8Kernels& kernels, int32_t max_input) const {
  const Isa isa = kernels.isa;
  Direct best = {{isa, Operands::kInt16}, {2, kernels.pairs.cycles_per_k_step}};
  const bool takes_bytes = !schemes_.never_direct() &&
                           kernels.quad_dot != QuadDot::kAbsent &&
                           weights_.centered_fit_int8;
  if (takes_bytes && PairsGroups(weights_.filter, kernels)) {
    return Direct{
        {.isa = isa, .operands = Operands::kBytes, .joined_groups = 2},
        {4, kernels.quads.cycles_per_k_step}};
  }
  // A group that fills a vector gains more from two or four products a lane.
  if (weights_.max_sum <= kMaxExactFloat &&
      FitsLanewise(weights_.filter, kernels.lanewise,
                   kernels.pairs.lanes / 2)) {
    best.method.operands = Operands::kFloat;
    return best;
  }
  if (!takes_bytes) return best;
  if (kernels.quad_dot != QuadDot::kUnsignedSaturating)
    return Direct{{isa, Operands::kBytes},
                  {4, kernels.quads.cycles_per_k_step}};

  for (const bool doubled : {false, true}) {
    const GemmKernels& gemm = ByteKernels(kernels, doubled);
    STRIDER_ASSIGN_OR_RETURN(const PackedFilter bytes, PackBytes(gemm));
    const double extra_steps = MeanExtraSteps(bytes, {max_input, doubled});
    // Then no run has to look at its input.
    const bool fits_any =
        extra_steps == 0 && MeanExtraSteps(bytes, {kAnyInput, doubled}) == 0;
    const double cycles =
        gemm.cycles_per_k_step + extra_steps /
                                     static_cast<double>(bytes.layout.k_steps) *
                                     kernels.quads.cycles_per_k_step;
    if (cycles / 4 < best.rate.cycles_per_k_step /
                         static_cast<double>(best.rate.elements_per_lane))
      best = {{isa, Operands::kBytes, nullptr, doubled,
               fits_any ? kAnyInput : max_input},
              {4, cycles}};
  }
  return best;
}

absl::StatusOr<const Int8Form*> Int8Forms::Get(const Int8Method& method) {
  return forms_.Get(method, [&]() -> absl::StatusOr<Int8Form> {
    if (method.scheme == nullptr) {
      STRIDER_ASSIGN_OR_RETURN(PackedFilter packed, PackDirect(method));
      return Int8Form{method, Joined(weights_.filter, method.joined_groups),
                      std::move(packed)};
    }
    STRIDER_ASSIGN_OR_RETURN(FastConvFilter packed, PackFastConv(method));
    return Int8Form{method, weights_.filter, std::move(packed)};
  });
}

absl::StatusOr<PackedFilter> Int8Forms::PackDirect(
    const Int8Method& method) const {
  const auto& kernels = DotProductKernelsFor<Int8Kernels>(method.isa);
  const ConvFilter& filter = weights_.filter;
  if (method.operands == Operands::kFloat) {
    return PackFilter<float>(filter,
                             PanelLayout::ForLanewise(filter, kernels.lanewise),
                             weights_.Centered());
  }
  if (method.operands == Operands::kInt16) {
    return PackFilter<int16_t>(
        filter, PanelLayout::ForGemm(filter, kernels.pairs, sizeof(int16_t)),
        weights_.Centered());
  }
  STRIDER_ASSIGN_OR_RETURN(
      PackedFilter bytes,
      PackBytes(ByteKernels(kernels, method.doubled), method.joined_groups));
  if (kernels.quad_dot != QuadDot::kUnsignedSaturating) return bytes;
  return WithoutSaturation(bytes, {method.max_input, method.doubled});
}

absl::StatusOr<PackedFilter> Int8Forms::PackBytes(const GemmKernels& kernels,
                                                  int64_t joined_groups) const {
  const ConvFilter& own = weights_.filter;
  const ConvFilter filter = Joined(own, joined_groups);
  PanelLayout layout = PanelLayout::ForGemm(filter, kernels, sizeof(int8_t));
  const auto weight = weights_.Centered();
  if (joined_groups == 1)
    return PackFilter<int8_t>(filter, std::move(layout), weight);
  return PackFilter<int8_t>(
      filter, std::move(layout), [&](int64_t channel, int64_t index) {
        const int64_t tap = index / filter.group_inputs;
        const int64_t input =
            index % filter.group_inputs -
            channel / own.group_outputs % joined_groups * own.group_inputs;
        return input >= 0 && input < own.group_inputs
                   ? weight(channel, tap * own.group_inputs + input)
                   : 0;
      });
}

absl::StatusOr<FastConvFilter> Int8Forms::PackFastConv(
    const Int8Method& method) const {
  std::vector<int32_t> zero_points(weights_.filter.out_channels());
  for (int64_t c = 0; c < std::ssize(zero_points); ++c)
    zero_points[c] = weights_.params(c).zero_point;
  return FastConvFilter::Pack(
      weights_.filter, *method.scheme,
      DotProductKernelsFor<Int8FastConvKernels>(method.isa),
      weights_.values.data<int8_t>(), zero_points.data());
}

}  // namespace strider::internal
