// AMX multiplies no floats, so they are cut into parts that it does multiply.

#include <utility>

#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/cpu/gemm/amx_kernel.h"
#include "strider/ops/cpu/gemm/amx_scaled_kernel.h"
#include "strider/ops/cpu/gemm/block_scaler.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

// Plane 0 has a float's leading 8 bits, and each further plane the next 8. The
// products that are left out are below the last plane's. Each term shares a
// plane with the one before, which saves loading it.
struct SixProducts {
  using Sum = F32;
  static constexpr TileDot kDot = TileDot::kBfloat16;
  static constexpr int kPlanes = 3;
  static constexpr AmxTerm kTerms[] = {{0, 2}, {0, 1}, {1, 1},
                                       {1, 0}, {2, 0}, {0, 0}};
};

struct ThreeProducts {
  using Sum = F32;
  static constexpr TileDot kDot = TileDot::kBfloat16;
  static constexpr int kPlanes = 2;
  static constexpr AmxTerm kTerms[] = {{0, 1}, {0, 0}, {1, 0}};
};

// What is not finite goes whole into the last plane, which meets only the
// weights' first: the others may be zero, or have the other sign.
template <int kPlanes>
STRIDER_INLINE void SplitTwo(F32 a, F32 b, std::byte* to, int64_t plane_step,
                             int64_t lanes) {
  const auto bits = [](F32 x) { return reinterpret_cast<I32>(x); };
  const I32 keep_a = a * 0 == 0 ? Splat(-65536) : I32{};
  const I32 keep_b = b * 0 == 0 ? Splat(-65536) : I32{};
  STRIDER_UNROLL
  for (int plane = 0; plane < kPlanes; ++plane, to += plane_step) {
    const bool is_last = plane == kPlanes - 1;
    const I32 part_a = is_last ? bits(a) : bits(a) & keep_a;
    const I32 part_b = is_last ? bits(b) : bits(b) & keep_b;
    const auto parts = reinterpret_cast<F32>(JoinHalves<1>(part_a, part_b));
    lanes == kLanes ? Store(to, parts)
                    : StoreFirst(reinterpret_cast<float*>(to), parts, lanes);
    a -= reinterpret_cast<F32>(part_a);
    b -= reinterpret_cast<F32>(part_b);
  }
}

template <int kPlanes>
void Split(const internal::ConvertArgs& given) {
  constexpr int64_t kPair = int64_t{2} * kLanes;
  const internal::ConvertArgs args = given;
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto* from =
        reinterpret_cast<const float*>(args.from + row * args.from_step);
    std::byte* to = args.to + row * args.to_step;
    int64_t i = 0;
    for (; i + kPair <= args.count; i += kPair) {
      SplitTwo<kPlanes>(Load(from + i), Load(from + i + kLanes), to + 2 * i,
                        args.plane_step, kLanes);
    }
    const auto read = [&](int64_t at) {
      return at < args.count
                 ? LoadFirst(from + at, Min(kLanes, args.count - at))
                 : F32{};
    };
    for (; i < args.padded_count; i += kPair) {
      SplitTwo<kPlanes>(read(i), read(i + kLanes), to + 2 * i, args.plane_step,
                        Min(kLanes, (args.padded_count - i) / 2));
    }
  }
}

// A block has all its low bytes, and then all its high ones.
struct BytePlanes {
  using Bytes = uint8_t __attribute__((vector_size(64)));

  template <int... kByte>
  static STRIDER_INLINE Bytes Sorted(I32 a, I32 b,
                                     std::integer_sequence<int, kByte...>) {
    return __builtin_shufflevector(reinterpret_cast<Bytes>(a),
                                   reinterpret_cast<Bytes>(b),
                                   (kByte % 32 * 4 + kByte / 32)...);
  }

  static STRIDER_INLINE void Write(const internal::ConvertArgs& args,
                                   std::byte* row, int64_t index, I32 a,
                                   I32 b) {
    const auto sorted = reinterpret_cast<I32>(
        Sorted(a, b, std::make_integer_sequence<int, 64>()));
    Store(row + index,
          __builtin_shufflevector(sorted, sorted, 0, 1, 2, 3, 4, 5, 6, 7));
    Store(
        row + args.padded_count + index,
        __builtin_shufflevector(sorted, sorted, 8, 9, 10, 11, 12, 13, 14, 15));
  }
};

constexpr internal::FloatAmxKernels kKernels = {
    .six_products =
        WithAmxKernel({.suffix = "_bf16x6",
                       .cycles_per_k_step = 7.5,
                       .element_bytes = 2,
                       .planes = 3,
                       .convert = Split<3>,
                       .convert_cycles = 10},
                      AmxKernel<SixProducts, FloatEpilogue<1>>::Run),
    .three_products =
        WithAmxKernel({.suffix = "_bf16x3",
                       .cycles_per_k_step = 4,
                       .element_bytes = 2,
                       .planes = 2,
                       .convert = Split<2>,
                       .convert_cycles = 6},
                      AmxKernel<ThreeProducts, FloatEpilogue<1>>::Run),
    .scaled = WithAmxKernel({.suffix = "_i16",
                             .cycles_per_k_step = 5,
                             .element_bytes = 1,
                             .planes = 2,
                             .scaled = true,
                             .convert = BlockScaler<BytePlanes>::Convert,
                             .convert_cycles = 4},
                            AmxScaledKernel::Run),
};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::FloatAmxKernels, kKernels);
