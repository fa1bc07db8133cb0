#include "strider/tests/core/simd_probe.h"

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

template <auto kFunction, typename In, typename Out>
void Apply(const In* a, const In* b, const In* c, Out* out) {
  Store(out, kFunction(Load(a), Load(b), Load(c)));
}

// The operation whose result is an expression of the vectors a, b and c.
#define PROBE(...)                                           \
  Apply<[]([[maybe_unused]] auto a, [[maybe_unused]] auto b, \
           [[maybe_unused]] auto c) { return __VA_ARGS__; }>

template <typename Vector>
Vector DotQuadsIfPresent(Vector sum, Vector x, Vector w) {
  if constexpr (kQuadDot != QuadDot::kAbsent) sum = DotQuads(sum, x, w);
  return sum;
}

constexpr test::SimdProbe kProbe = {
    .isa = kIsa,
    .lanes = kLanes,
    .quad_dot = kQuadDot,
    .splat_float = PROBE(Splat(a[0])),
    .splat_int = PROBE(Splat(a[0])),
    .mul_add = PROBE(MulAdd(a, b, c)),
    .min = PROBE(Min(a, b)),
    .max = PROBE(Max(a, b)),
    .clamp = PROBE(Clamp(a, b, c)),
    .swap_lanes_1 = PROBE(SwapLanes<1>(a)),
    .swap_lanes_3 = PROBE(SwapLanes<3>(a)),
    .round_to_int = PROBE(RoundToInt(a)),
    .truncate_to_int = PROBE(TruncateToInt(a)),
    .to_float = PROBE(ToFloat(a)),
    .dot_pairs = PROBE(DotPairs(a, b, c)),
    .dot_quads = PROBE(DotQuadsIfPresent(a, b, c)),
    .load_first = [](const float* from, int64_t count,
                     float* out) { Store(out, LoadFirst(from, count)); },
    .store_first = [](float* to, const float* v,
                      int64_t count) { StoreFirst(to, Load(v), count); },
    .load_bytes = [](const uint8_t* from,
                     int32_t* out) { Store(out, LoadBytes(from)); },
    .load_byte_pairs = [](const uint8_t* from,
                          int16_t* out) { Store(out, LoadBytePairs(from)); },
    .store_bytes = [](uint8_t* to,
                      const int32_t* v) { StoreBytes(to, Load(v)); },
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(test::SimdProbe, kProbe);
