// What one AxisRule does to vectors of floats, or of unsigned integers, which
// wrap around. filter.cc has the weights' side of the same algebra.

#ifndef STRIDER_OPS_CPU_FAST_CONV_AXIS_TRANSFORMS_H_
#define STRIDER_OPS_CPU_FAST_CONV_AXIS_TRANSFORMS_H_

#include <type_traits>

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/schemes.h"

namespace strider::STRIDER_ISA_NAMESPACE {

using internal::AxisRule;
using internal::Segment;

// factor * v + plus. Once loops are unrolled, `factor` is a constant.
template <typename Vector>
STRIDER_INLINE Vector AddScaled(float factor, Vector v, Vector plus) {
  if (factor == 1) return plus + v;
  if (factor == -1) return plus - v;
  if constexpr (std::is_same_v<Vector, F32>) {
    return MulAdd(Splat(factor), v, plus);
  } else {
    using Lane = std::remove_reference_t<decltype(v[0])>;
    return factor < 0 ? plus - v * static_cast<Lane>(-factor)
                      : plus + v * static_cast<Lane>(factor);
  }
}

template <typename Vector>
STRIDER_INLINE Vector Scaled(float factor, Vector v) {
  using Lane = std::remove_reference_t<decltype(v[0])>;
  return factor == 1 ? v : v * static_cast<Lane>(factor);
}

// A transformed input is the inputs' dot product with the polynomial that
// vanishes at every other sample. Output i is the sum of the products, each
// times the i-th power of its sample. Opposite samples share the even and the
// odd terms.
template <Segment kSegment, bool kInteger, int kLateScale>
class SegmentTransform {
 public:
  // `inputs` are the whole rule's, and `t` the segment's own positions.
  template <typename Vector>
  static STRIDER_INLINE void TransformInput(const Vector* inputs, Vector* t) {
    const auto d = [&](int i) STRIDER_INLINE_LAMBDA {
      return inputs[kFirstTap + i * kStride];
    };
    // The dot product of every other input, from `first`, with a polynomial in
    // the square that has `degree` + 1 coefficients, the last of them 1.
    const auto dot = [&](const float* coefficients, int degree,
                         int first) STRIDER_INLINE_LAMBDA {
      Vector sum = d(first + 2 * degree);
      STRIDER_UNROLL
      for (int i = degree - 1; i >= 0; --i)
        sum = AddScaled(coefficients[i], d(first + 2 * i), sum);
      return sum;
    };
    if constexpr (kPlain) {
      STRIDER_UNROLL
      for (int i = 0; i < kOutputs; ++i) t[i] = d(i);
    } else {
      t[0] = dot(kTable.vanishing[kPairs], kPairs, 0);
      STRIDER_UNROLL
      for (int p = 0; p < kPairs; ++p) {
        const Vector odd = dot(kTable.vanishing[p], kPairs - 1, 1);
        const Vector even = dot(kTable.vanishing[p], kPairs - 1, 2);
        t[1 + 2 * p] = AddScaled(kTable.powers[p][1], odd, even);
        t[2 + 2 * p] = AddScaled(-kTable.powers[p][1], odd, even);
      }
      if constexpr (kInfinity)
        t[1 + 2 * kPairs] = dot(kTable.vanishing[kPairs], kPairs, 1);
    }
  }

  // Calls add(factor, vector) for each term of output `i`.
  template <typename Vector, typename Add>
  static STRIDER_INLINE void AddTerms(const Vector* m, int i, Add add) {
    if constexpr (kPlain) {
      add(kLateScale, m[i]);
    } else {
      if (i == 0) add(1, m[0]);
      if (kInfinity && i == kOutputs - 1) add(kLateScale, m[1 + 2 * kPairs]);
      STRIDER_UNROLL
      for (int p = 0; p < kPairs; ++p) {
        add(kTable.powers[p][i], i % 2 == 0 ? m[1 + 2 * p] + m[2 + 2 * p]
                                            : m[1 + 2 * p] - m[2 + 2 * p]);
      }
    }
  }

 private:
  static constexpr int kOutputs = kSegment.outputs;
  static constexpr int kFirstTap = kSegment.first_tap;
  static constexpr int kStride = kSegment.stride;
  static constexpr int kPairs = kSegment.pairs();
  static constexpr bool kPlain = kSegment.plain();
  static constexpr bool kInfinity = kSegment.samples_infinity();

  struct Table {
    // Row p vanishes at the squares of all pairs but p, the last row at all.
    float vanishing[kPairs + 1][kPairs + 1];
    float powers[kPairs + 1][kOutputs];
  };

  static constexpr Table kTable = [] {
    Table table = {};
    for (int p = 0; p <= kPairs; ++p) {
      double product[kPairs + 1] = {1};
      for (int other = 0; other < kPairs; ++other) {
        if (other == p) continue;
        const double sample = kSegment.Sample(other, kInteger);
        for (int i = kPairs; i >= 0; --i)
          product[i] =
              (i > 0 ? product[i - 1] : 0) - sample * sample * product[i];
      }
      for (int i = 0; i <= kPairs; ++i)
        table.vanishing[p][i] = static_cast<float>(product[i]);
      double power = 1;
      for (int i = 0; p < kPairs && i < kOutputs; ++i) {
        table.powers[p][i] = static_cast<float>(power);
        power *= kSegment.Sample(p, kInteger);
      }
    }
    return table;
  }();
};

template <AxisRule kRule, bool kInteger>
class WinogradAxis {
 public:
  static constexpr int kInputs = kRule.inputs();
  static constexpr int kPositions = kRule.positions();
  static constexpr int kOutputs = kRule.outputs;

  template <typename Vector>
  static STRIDER_INLINE void TransformInput(const Vector (&d)[kInputs],
                                            Vector (&t)[kPositions]) {
    Head::TransformInput(d, t);
    if constexpr (kHeadPositions < kPositions)
      Tail::TransformInput(d, t + kHeadPositions);
  }

  template <typename Vector>
  static STRIDER_INLINE void TransformOutput(const Vector (&m)[kPositions],
                                             Vector (&y)[kOutputs]) {
    STRIDER_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      bool started = false;
      const auto add = [&](float factor, Vector v) STRIDER_INLINE_LAMBDA {
        y[i] = started ? AddScaled(factor, v, y[i]) : Scaled(factor, v);
        started = true;
      };
      if constexpr (kHeadPositions < kPositions)
        Tail::AddTerms(m + kHeadPositions, i, add);
      Head::AddTerms(m, i, add);
    }
  }

 private:
  static constexpr int kHeadPositions = kRule.head().positions();
  static constexpr int kLateScale = kInteger ? kRule.late_integer_scale() : 1;
  using Head = SegmentTransform<kRule.head(), kInteger, kLateScale>;
  using Tail = SegmentTransform<kRule.tail(), kInteger, kLateScale>;
};

// Strassen's own formulas, which round less than Winograd's shorter variant.
struct StrassenAxis {
  static constexpr int kInputs = 4;
  static constexpr int kPositions = 7;
  static constexpr int kOutputs = 4;

  template <typename Vector>
  static STRIDER_INLINE void TransformInput(const Vector (&a)[4],
                                            Vector (&t)[7]) {
    t[0] = a[0] + a[3];
    t[1] = a[2] + a[3];
    t[2] = a[0];
    t[3] = a[3];
    t[4] = a[0] + a[1];
    t[5] = a[2] - a[0];
    t[6] = a[1] - a[3];
  }

  template <typename Vector>
  static STRIDER_INLINE void TransformOutput(const Vector (&m)[7],
                                             Vector (&c)[4]) {
    c[0] = (m[0] + m[3]) + (m[6] - m[4]);
    c[1] = m[2] + m[4];
    c[2] = m[1] + m[3];
    c[3] = (m[0] - m[1]) + (m[2] + m[5]);
  }
};

template <AxisRule kRule, bool kInteger>
using AxisTransform = std::conditional_t<kRule.strassen, StrassenAxis,
                                         WinogradAxis<kRule, kInteger>>;

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_FAST_CONV_AXIS_TRANSFORMS_H_
