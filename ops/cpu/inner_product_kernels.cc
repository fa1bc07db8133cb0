#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/cpu/gemm/block_scaler.h"
#include "strider/ops/cpu/gemm/inner_product_tile.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

// Of a normal number.
float PowerOfTwoNear(float size) {
  return __builtin_bit_cast(
      float, __builtin_bit_cast(uint32_t, size * 1.4142F) & 0x7f800000);
}

bool HasManyLarge(const float* from, int64_t count, float squares) {
  const float least = internal::kLargeInput * internal::kLargeInput * squares /
                      static_cast<float>(count);
  F32 large = {};
  for (int64_t i = 0; i < count; i += kLanes) {
    const F32 x = ReadPadded(from, i, count);
    large += x * x >= least ? Splat(1.0F) : F32{};
  }
  return SumOfLanes(large) * internal::kLargeInputsOneIn >=
         static_cast<float>(count);
}

// Returns the sum of the x0 x1 that it has written.
float WriteScaled(const float* from, const internal::ConvertArgs& args,
                  float factor, float* to) {
  F32 terms = {};
  I32 place = LaneNumbers() % 6;  // In two turns.
  for (int64_t i = 0; i < args.padded_count; i += kLanes) {
    const F32 x = ReadPadded(from, i, args.count) * factor;
    StoreFirst(to + i, place == 4 ? -x : x, Min(kLanes, args.padded_count - i));
    terms = MulAdd(place == 0   ? x
                   : place == 3 ? -x
                                : F32{},
                   ReadPadded(from, i + 1, args.count) * factor, terms);
    place += kLanes % 6;
    place = place >= 6 ? place - 6 : place;
  }
  return SumOfLanes(terms);
}

// A row that is uneven, extreme or not finite is not scaled.
void ScaleRows(const internal::ConvertArgs& given) {
  const internal::ConvertArgs args = given;
  for (int64_t r = 0; r < args.rows; ++r) {
    const auto* from =
        reinterpret_cast<const float*>(args.from + r * args.from_step);
    auto* to = reinterpret_cast<float*>(args.to + r * args.to_step);
    const float squares = SumOfSquares(from, args.count);
    const bool suits = squares >= 0x1p-80F && squares <= 0x1p80F &&
                       HasManyLarge(from, args.count, squares);
    const float scale = suits ? PowerOfTwoNear(__builtin_sqrtf(squares)) : 1;
    const float terms = WriteScaled(from, args, 1 / scale, to);
    to[args.padded_count] = scale;
    to[args.padded_count + 1] = suits ? terms : __builtin_nanf("");
  }
}

// 6x3 fills 32 registers. With 16, the identity cannot gain.
constexpr internal::GemmKernels MakeKernels() {
  constexpr int kVectors = kRegisters >= 32 ? 3 : 1;
  return {.family = internal::GemmKernels::Family::kRegisters,
          .isa = kIsa,
          .suffix = "_inner_product",
          .lanes = kLanes,
          .best_vectors = kVectors,
          .max_vectors = kVectors,
          .cycles_per_k_step = FloatMath::kCyclesPerKStep * 2 / 3,
          .by_vectors = {TileLoop<InnerProductTile<1>>,
                         TileLoop<InnerProductTile<Min(2, kVectors)>>,
                         TileLoop<InnerProductTile<kVectors>>},
          .element_bytes = sizeof(float),
          .scaled = true,
          .trailer_steps = 2,
          .turn_steps = 3,
          .convert = ScaleRows};
}

constexpr internal::InnerProductKernels kKernels = {MakeKernels()};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::InnerProductKernels, kKernels);
