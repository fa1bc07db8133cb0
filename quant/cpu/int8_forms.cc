#include "strider/quant/cpu/int8_forms.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "strider/core/isa.h"
#include "strider/core/status_macros.h"
#include "strider/quant/qparams_checks.h"

namespace strider::internal {
namespace {

// Float32 holds every integer up to this.
constexpr int64_t kMaxExactFloat = int64_t{1} << 24;

// The greatest input byte with which no pair of products leaves int16. It reads
// the packed bytes, so the pairs are those that the instruction will see.
int32_t MaxUnsaturatedInput(const Buffer& packed) {
  const auto* weights = packed.data<int8_t>();
  int32_t positive = 1;
  int32_t negative = 1;
  for (int64_t i = 0, size = packed.size(); i < size; i += 2) {
    const int32_t a{weights[i]};
    const int32_t b{weights[i + 1]};
    positive = std::max(positive, std::max(a, 0) + std::max(b, 0));
    negative = std::max(negative, std::max(-a, 0) + std::max(-b, 0));
  }
  return std::min({255, std::numeric_limits<int16_t>::max() / positive,
                   -std::numeric_limits<int16_t>::min() / negative});
}

}  // namespace

Int8Form::Staging Int8Form::StagingFor(DType input, int32_t zero_point) const {
  if (operands != Operands::kBytes) {
    return {
        {.convert = operands == Operands::kFloat ? kernels->to_float
                                                 : kernels->to_int16,
         .flip = UnsignedFlip(input),
         .zero_point = static_cast<uint8_t>(zero_point - QuantizedMin(input))},
        0};
  }
  const DType wanted =
      kernels->quad_dot == QuadDot::kSigned ? DType::kInt8 : DType::kUInt8;
  const int32_t moved = zero_point - QuantizedMin(input) + QuantizedMin(wanted);
  return {
      {.convert = kernels->to_bytes,
       .is_identity = input == wanted,
       .flip = static_cast<uint8_t>(UnsignedFlip(input) ^ UnsignedFlip(wanted)),
       .padding_byte = static_cast<uint8_t>(moved)},
      moved};
}

std::string Int8Form::Name() const {
  // In the order of the enumerators.
  constexpr const char* kOperandNames[] = {"f32", "i8", "i16"};
  return absl::StrCat(packed.layout.name, "_",
                      kOperandNames[static_cast<int>(operands)], "/",
                      IsaName(kernels->isa));
}

absl::StatusOr<const Int8Form*> Int8Forms::Choose(
    const Int8Kernels& kernels,
    absl::FunctionRef<absl::StatusOr<bool>(int32_t limit)> exceeds) {
  STRIDER_ASSIGN_OR_RETURN(const Int8Form* fastest,
                           Get(kernels, Fastest(kernels)));
  if (fastest->max_input == 255) return fastest;
  STRIDER_ASSIGN_OR_RETURN(const bool too_large, exceeds(fastest->max_input));
  return too_large ? Get(kernels, Operands::kInt16) : fastest;
}

Operands Int8Forms::Fastest(const Int8Kernels& kernels) const {
  // A group that fills a vector gains more from two or four products a lane.
  if (weights_.max_sum <= kMaxExactFloat &&
      FitsLanewise(weights_.filter, kernels.lanewise,
                   kernels.pairs.lanes / 2)) {
    return Operands::kFloat;
  }
  return kernels.quad_dot != QuadDot::kAbsent && weights_.centered_fit_int8
             ? Operands::kBytes
             : Operands::kInt16;
}

absl::StatusOr<const Int8Form*> Int8Forms::Get(const Int8Kernels& kernels,
                                               Operands operands) {
  return forms_.Get({kernels.isa, operands}, [&]() -> absl::StatusOr<Int8Form> {
    STRIDER_ASSIGN_OR_RETURN(PackedFilter packed, Pack(kernels, operands));
    const bool saturates = operands == Operands::kBytes &&
                           kernels.quad_dot == QuadDot::kUnsignedSaturating;
    const int32_t max_input =
        saturates ? MaxUnsaturatedInput(packed.weights) : 255;
    return Int8Form{&kernels, operands, std::move(packed), max_input};
  });
}

absl::StatusOr<PackedFilter> Int8Forms::Pack(const Int8Kernels& kernels,
                                             Operands operands) const {
  const ConvFilter& filter = weights_.filter;
  const auto weight = weights_.Centered();
  if (operands == Operands::kFloat) {
    return PackFilter<float>(
        filter, PanelLayout::ForLanewise(filter, kernels.lanewise), weight);
  }
  if (operands == Operands::kBytes) {
    return PackFilter<int8_t>(
        filter, PanelLayout::ForGemm(filter, kernels.quads, sizeof(int8_t)),
        weight);
  }
  return PackFilter<int16_t>(
      filter, PanelLayout::ForGemm(filter, kernels.pairs, sizeof(int16_t)),
      weight);
}

}  // namespace strider::internal
