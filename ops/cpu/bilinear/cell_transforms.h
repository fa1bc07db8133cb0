// A scheme's two transforms, each one AxisRule after the other, and the table
// of kernels that they go in.
//
// `Elements` has:
//   kInteger
//   Math                 as in gemm_tile.h
//   Reader<kScheme>      made from (InputTransformArgs, vector), with
//                        Read(input, part): that vector of one input
//   Writer<kScheme>      made from (OutputTransformArgs, vector), with
//                        Write<kResidual>(sums[rows][columns], their offsets,
//                                         part(row, column))
//   Point, Sum           the vectors that Read() returns and Write() takes

#ifndef STRIDER_OPS_CPU_BILINEAR_CELL_TRANSFORMS_H_
#define STRIDER_OPS_CPU_BILINEAR_CELL_TRANSFORMS_H_

#include <utility>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/bilinear/axis_transforms.h"
#include "strider/ops/cpu/bilinear/kernels.h"
#include "strider/ops/cpu/bilinear/product.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::InputTransformArgs;
using internal::kSchemes;
using internal::OutputTransformArgs;

template <typename Elements, int kScheme>
class CellTransforms {
 public:
  static void Input(const InputTransformArgs& given) {
    const InputTransformArgs args = given;  // Stores could otherwise change it.
    int64_t v = 0;
    for (; v + kSpan <= args.vectors; v += kSpan) InputSpan<kSpan>(args, v);
    if (kSpan > 1 && v < args.vectors) InputSpan<1>(args, v);
  }

  static void Output(const OutputTransformArgs& args) {
    args.residual != nullptr ? OutputWith<true>(args) : OutputWith<false>(args);
  }

 private:
  using Y = AxisTransform<kSchemes[kScheme].y, Elements::kInteger>;
  using X = AxisTransform<kSchemes[kScheme].x, Elements::kInteger>;

  // Pixels a multiple of 512 bytes apart crowd a few sets of the cache, and a
  // line would be gone before its second half is wanted. So middling cells take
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
    using Point = typename Elements::Point;
    Point across[X::kPoints][kVectors][Y::kInputs];
    STRIDER_NO_UNROLL
    for (int r = 0; r < Y::kInputs; ++r) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const typename Elements::template Reader<kScheme> reader(args,
                                                                 first + v);
        Point d[X::kInputs];
        Point t[X::kPoints];
        STRIDER_UNROLL
        for (int c = 0; c < X::kInputs; ++c)
          d[c] = reader.Read(args.inputs[r * X::kInputs + c], PartOf(r, c));
        X::ToPoints(d, t);
        STRIDER_UNROLL
        for (int c = 0; c < X::kPoints; ++c) across[c][v][r] = t[c];
      }
    }
    std::byte* column = args.points + first * kVectorBytes;
    STRIDER_NO_UNROLL
    for (int c = 0; c < X::kPoints;
         ++c, column += Y::kPoints * args.point_step) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Point t[Y::kPoints];
        Y::ToPoints(across[c][v], t);
        STRIDER_UNROLL
        for (int r = 0; r < Y::kPoints; ++r)
          Store(column + r * args.point_step + v * kVectorBytes, t[r]);
      }
    }
  }

  template <bool kResidual>
  static STRIDER_INLINE void OutputWith(const OutputTransformArgs args) {
    int64_t v = 0;
    for (; v + kSpan <= args.vectors; v += kSpan)
      OutputSpan<kResidual, kSpan>(args, v);
    if (kSpan > 1 && v < args.vectors) OutputSpan<kResidual, 1>(args, v);
  }

  template <bool kResidual, int kVectors>
  static STRIDER_INLINE void OutputSpan(const OutputTransformArgs& args,
                                        int64_t first) {
    using Sum = typename Elements::Sum;
    using Writer = typename Elements::template Writer<kScheme>;
    Sum down[Y::kOutputs][kVectors][X::kPoints];
    const std::byte* column = args.products + first * kVectorBytes;
    STRIDER_NO_UNROLL
    for (int c = 0; c < X::kPoints;
         ++c, column += Y::kPoints * args.point_step) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Sum m[Y::kPoints];
        Sum y[Y::kOutputs];
        STRIDER_UNROLL
        for (int r = 0; r < Y::kPoints; ++r)
          m[r] = LoadAs<Sum>(column + r * args.point_step + v * kVectorBytes);
        Y::FromPoints(m, y);
        STRIDER_UNROLL
        for (int r = 0; r < Y::kOutputs; ++r) down[r][v][c] = y[r];
      }
    }
    const Writer writers[] = {{args, first}, {args, first + kVectors - 1}};
    // Requantizing needs many vectors at once to keep the processor busy.
    constexpr int kRows = Elements::kInteger && Y::kOutputs % 2 == 0 ? 2 : 1;
    STRIDER_NO_UNROLL
    for (int r = 0; r < Y::kOutputs; r += kRows) {
      STRIDER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        Sum y[kRows][X::kOutputs];
        STRIDER_UNROLL
        for (int i = 0; i < kRows; ++i) X::FromPoints(down[r + i][v], y[i]);
        writers[v].template Write<kResidual>(
            y, args.offsets + r * X::kOutputs,
            [r](int i, int c) STRIDER_INLINE_LAMBDA {
              return PartOf(kRows == 2 ? i : r, c);
            });
      }
    }
  }
};

template <typename Elements, int kScheme>
constexpr internal::Transforms TransformsOf() {
  if constexpr (!kSchemes[kScheme].Serves(Elements::kInteger)) {
    return {};
  } else {
    return {CellTransforms<Elements, kScheme>::Input,
            CellTransforms<Elements, kScheme>::Output};
  }
}

template <typename Elements>
constexpr internal::BilinearKernels MakeBilinearKernels() {
  using Product = PointProduct<typename Elements::Math>;
  return []<int... kScheme>(std::integer_sequence<int, kScheme...>) {
    return internal::BilinearKernels{
        .integer = Elements::kInteger,
        .lanes = kLanes,
        .panel_vectors = Product::kPanelVectors,
        .cycles_per_word = Elements::Math::kCyclesPerWord,
        .multiply = Product::Multiply,
        .by_scheme = {TransformsOf<Elements, kScheme>()...}};
  }
  (std::make_integer_sequence<int, internal::kSchemeCount>());
}

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_BILINEAR_CELL_TRANSFORMS_H_
