// A scheme's two transforms, each one AxisRule after the other, and the table
// of kernels that they go in.
//
// `Elements` has:
//   kInteger
//   Math                   as in register_tile.h
//   Epilogue<kVectors>     as in tile_store.h
//   Input, Sum             vectors, before the products and after
//   Input Read<kScheme>(args, input, vector, part)
//   Unscale<kScheme>(args, sum, channel)    what the epilogue takes

#ifndef STRIDER_OPS_CPU_FAST_CONV_TILE_TRANSFORMS_H_
#define STRIDER_OPS_CPU_FAST_CONV_TILE_TRANSFORMS_H_

#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/axis_transforms.h"
#include "strider/ops/cpu/fast_conv/batched_gemm.h"
#include "strider/ops/cpu/fast_conv/kernels.h"
#include "strider/ops/cpu/gemm/tile_store.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::InputTransformArgs;
using internal::kSchemes;
using internal::OutputTransformArgs;

template <typename Elements, int kScheme>
class TileTransforms {
 public:
  static void TransformInput(const InputTransformArgs& given) {
    const InputTransformArgs args = given;  // Stores could otherwise change it.
    int64_t v = 0;
    for (; v + kSpan <= args.vectors; v += kSpan) InputSpan<kSpan>(args, v);
    if (kSpan > 1 && v < args.vectors) InputSpan<1>(args, v);
  }

  static void TransformOutput(const OutputTransformArgs& given) {
    const OutputTransformArgs args = given;
    int64_t v = 0;
    for (; v + kSpan <= args.vectors; v += kSpan) OutputSpan<kSpan>(args, v);
    if (kSpan > 1 && v < args.vectors) OutputSpan<1>(args, v);
  }

 private:
  using Y = AxisTransform<kSchemes[kScheme].y, Elements::kInteger>;
  using X = AxisTransform<kSchemes[kScheme].x, Elements::kInteger>;

  // Pixels a multiple of 512 bytes apart crowd a few sets of the cache, and a
  // line would be gone before its second half is wanted. So middling tiles take
  // both at once; small ones do not crowd, and large ones would spill.
  static constexpr int kSpan = !Elements::kInteger && kVectorBytes == 32 &&
                                       kSchemes[kScheme].inputs() > 16 &&
                                       kSchemes[kScheme].inputs() <= 64
                                   ? 2
                                   : 1;

  // Scheme::PartOf(), compiled for this instruction set.
  static STRIDER_INLINE int PartOf(int row, int column) {
    constexpr int kDown = kSchemes[kScheme].y.parts();
    constexpr int kAcross = kSchemes[kScheme].x.parts();
    return row % kDown * kAcross + column % kAcross;
  }

  template <int kVectors>
  static STRIDER_INLINE void InputSpan(const InputTransformArgs& args,
                                       int64_t first) {
    using Input = typename Elements::Input;
    Input across[X::kPositions][kVectors][Y::kInputs];
    STRIDER_NO_UNROLL
    for (int r = 0; r < Y::kInputs; ++r) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Input d[X::kInputs];
        Input t[X::kPositions];
        STRIDER_UNROLL
        for (int c = 0; c < X::kInputs; ++c)
          d[c] = Elements::template Read<kScheme>(
              args, args.inputs[r * X::kInputs + c], first + v, PartOf(r, c));
        X::TransformInput(d, t);
        STRIDER_UNROLL
        for (int c = 0; c < X::kPositions; ++c) across[c][v][r] = t[c];
      }
    }
    std::byte* column = args.transformed + first * kVectorBytes;
    STRIDER_NO_UNROLL
    for (int c = 0; c < X::kPositions;
         ++c, column += Y::kPositions * args.position_step) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Input t[Y::kPositions];
        Y::TransformInput(across[c][v], t);
        STRIDER_UNROLL
        for (int r = 0; r < Y::kPositions; ++r)
          Store(column + r * args.position_step + v * kVectorBytes, t[r]);
      }
    }
  }

  template <int kVectors>
  static STRIDER_INLINE void OutputSpan(const OutputTransformArgs& args,
                                        int64_t first) {
    using Sum = typename Elements::Sum;
    using Epilogue =
        typename Elements::template Epilogue<kSchemes[kScheme].parts()>;
    Sum down[Y::kOutputs][kVectors][X::kPositions];
    const std::byte* column = args.products + first * kVectorBytes;
    STRIDER_NO_UNROLL
    for (int c = 0; c < X::kPositions;
         ++c, column += Y::kPositions * args.position_step) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Sum m[Y::kPositions];
        Sum y[Y::kOutputs];
        STRIDER_UNROLL
        for (int r = 0; r < Y::kPositions; ++r)
          m[r] =
              LoadAs<Sum>(column + r * args.position_step + v * kVectorBytes);
        Y::TransformOutput(m, y);
        STRIDER_UNROLL
        for (int r = 0; r < Y::kOutputs; ++r) down[r][v][c] = y[r];
      }
    }
    const int64_t channel = args.first_channel + first * kLanes;
    const auto epilogue_for = [&](int64_t v) STRIDER_INLINE_LAMBDA {
      return Epilogue(*args.epilogue, channel + v * kLanes,
                      args.destination.residual != nullptr, args.part_channels);
    };
    const Epilogue epilogues[] = {epilogue_for(0), epilogue_for(kVectors - 1)};
    // Requantizing needs many vectors at once to keep the processor busy.
    constexpr int kRows = Elements::kInteger && Y::kOutputs % 2 == 0 ? 2 : 1;
    STRIDER_NO_UNROLL
    for (int r = 0; r < Y::kOutputs; r += kRows) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Sum y[kRows][X::kOutputs];
        STRIDER_UNROLL
        for (int i = 0; i < kRows; ++i)
          X::TransformOutput(down[r + i][v], y[i]);
        const auto place = [&](int i) STRIDER_INLINE_LAMBDA {
          const int64_t offset = args.offsets[r * X::kOutputs + i];
          return Place{
              PartOf(kRows == 2 ? i / X::kOutputs : r, i % X::kOutputs), offset,
              offset >= 0};
        };
        epilogues[v].template Finish<kRows * X::kOutputs>(
            [&](int i) STRIDER_INLINE_LAMBDA {
              return Elements::template Unscale<kScheme>(
                  args, y[i / X::kOutputs][i % X::kOutputs],
                  channel + int64_t{v} * kLanes +
                      place(i).vector * args.part_channels);
            },
            place,
            Advance(
                args.destination,
                (first + v) * kLanes * Epilogue::ElementBytes(*args.epilogue)));
      }
    }
  }
};

template <typename Elements, int kScheme>
constexpr internal::Transforms TransformsOf() {
  if constexpr (!kSchemes[kScheme].Serves(Elements::kInteger)) {
    return {};
  } else {
    return {TileTransforms<Elements, kScheme>::TransformInput,
            TileTransforms<Elements, kScheme>::TransformOutput};
  }
}

template <typename Elements>
constexpr internal::FastConvKernels MakeFastConvKernels() {
  using Product = BatchedGemm<typename Elements::Math>;
  return []<int... kScheme>(std::integer_sequence<int, kScheme...>) {
    return internal::FastConvKernels{
        .integer = Elements::kInteger,
        .lanes = kLanes,
        .panel_vectors = Product::kPanelVectors,
        .cycles_per_k_step = Elements::Math::kCyclesPerKStep,
        .multiply = Product::Multiply,
        .by_scheme = {TransformsOf<Elements, kScheme>()...}};
  }
  (std::make_integer_sequence<int, internal::kSchemeCount>());
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_FAST_CONV_TILE_TRANSFORMS_H_
