#include "strider/ops/cpu/winograd/transform_kernels.h"

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/winograd/points.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::FloatEpilogueArgs;
using internal::Square;

constexpr float kA = internal::kWinogradA;
constexpr float kB = internal::kWinogradB;

STRIDER_INLINE F32 Scaled(float factor, F32 v, F32 plus) {
  return MulAdd(Splat(factor), v, plus);
}

// Along one axis. Each point's row has the coefficients of the polynomial that
// vanishes at all the other points; the weights are divided by its value.
STRIDER_INLINE void ToPoints(const F32 (&d)[4], F32 (&t)[4]) {
  t[0] = d[2] - d[0];
  t[1] = d[2] + d[1];
  t[2] = d[2] - d[1];
  t[3] = d[3] - d[1];
}

STRIDER_INLINE void ToPoints(const F32 (&d)[6], F32 (&t)[6]) {
  constexpr float kProduct = kA * kA * kB * kB;
  constexpr float kSum = kA * kA + kB * kB;
  const F32 even_a = Scaled(-kB * kB, d[2], d[4]);
  const F32 odd_a = Scaled(-kB * kB, d[1], d[3]);
  const F32 even_b = Scaled(-kA * kA, d[2], d[4]);
  const F32 odd_b = Scaled(-kA * kA, d[1], d[3]);
  t[0] = Scaled(kProduct, d[0], Scaled(-kSum, d[2], d[4]));
  t[1] = Scaled(kA, odd_a, even_a);
  t[2] = Scaled(-kA, odd_a, even_a);
  t[3] = Scaled(kB, odd_b, even_b);
  t[4] = Scaled(-kB, odd_b, even_b);
  t[5] = Scaled(kProduct, d[1], Scaled(-kSum, d[3], d[5]));
}

// Output i is the sum of each point's value times its i-th power.
STRIDER_INLINE void FromPoints(const F32 (&m)[4], F32 (&y)[2]) {
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] + m[3];
}

STRIDER_INLINE void FromPoints(const F32 (&m)[6], F32 (&y)[4]) {
  const F32 even_a = m[1] + m[2];
  const F32 odd_a = m[1] - m[2];
  const F32 even_b = m[3] + m[4];
  const F32 odd_b = m[3] - m[4];
  y[0] = m[0] + even_a + even_b;
  y[1] = Scaled(kA, odd_a, kB * odd_b);
  y[2] = Scaled(kA * kA, even_a, kB * kB * even_b);
  y[3] = Scaled(kA * kA * kA, odd_a, Scaled(kB * kB * kB, odd_b, m[5]));
}

// How a square's channels are reached.
enum class Access {
  kWhole,    // Whole vectors of adjacent channels, and no padding.
  kClipped,  // The same, but some pixels are outside.
  kAny,      // Lane by lane.
};

template <Access kAccess>
STRIDER_INLINE bool Has(uint32_t inside, int index) {
  return kAccess == Access::kWhole || (inside >> index & 1) != 0;
}

__attribute__((noinline)) F32 Gather(const float* from, int64_t stride,
                                     int64_t count) {
  float lanes[kLanes] = {};
  for (int64_t i = 0; i < count; ++i) lanes[i] = from[i * stride];
  return Load(lanes);
}

__attribute__((noinline)) void Scatter(float* to, int64_t stride, int64_t count,
                                       F32 v) {
  for (int64_t i = 0; i < count; ++i) to[i * stride] = v[i];
}

template <Access kAccess>
STRIDER_INLINE F32 Read(const float* from, const Square& square,
                        int64_t channel) {
  if (kAccess != Access::kAny) return Load(from);
  return Gather(from, square.channel_stride,
                Min(kLanes, square.channels - channel));
}

template <int kSide, Access kAccess>
void TransformInput(const float* input, const Square square, float* points,
                    int64_t point_stride) {
  for (int64_t channel = 0; channel < square.channels; channel += kLanes) {
    F32 half[kSide][kSide];  // Transformed along the rows, and transposed.
    for (int r = 0; r < kSide; ++r) {
      const int64_t row = square.offset + channel * square.channel_stride +
                          r * square.row_stride;
      const uint32_t columns =
          Has<kAccess>(square.rows, r) ? square.columns : 0;
      F32 d[kSide];
      F32 t[kSide];
      STRIDER_UNROLL
      for (int c = 0; c < kSide; ++c) {
        d[c] = Has<kAccess>(columns, c)
                   ? Read<kAccess>(input + (row + c * square.column_stride),
                                   square, channel)
                   : F32{};
      }
      ToPoints(d, t);
      STRIDER_UNROLL
      for (int c = 0; c < kSide; ++c) half[c][r] = t[c];
    }
    float* to = points + channel;
    for (int c = 0; c < kSide; ++c) {
      F32 t[kSide];
      ToPoints(half[c], t);
      STRIDER_UNROLL
      for (int r = 0; r < kSide; ++r, to += point_stride) Store(to, t[r]);
    }
  }
}

template <int kOutputs, Access kAccess>
void TransformOutput(const float* points, int64_t point_stride,
                     const Square square, const FloatEpilogueArgs epilogue,
                     const float* residual, float* output) {
  constexpr int kSide = kOutputs + 2;
  for (int64_t channel = 0; channel < square.channels; channel += kLanes) {
    F32 half[kOutputs][kSide];
    const float* from = points + channel;
    for (int c = 0; c < kSide; ++c) {
      F32 m[kSide];
      F32 y[kOutputs];
      STRIDER_UNROLL
      for (int r = 0; r < kSide; ++r, from += point_stride) m[r] = Load(from);
      FromPoints(m, y);
      STRIDER_UNROLL
      for (int r = 0; r < kOutputs; ++r) half[r][c] = y[r];
    }
    const F32 bias = Load(epilogue.bias + channel);
    for (int r = 0; r < kOutputs && Has<kAccess>(square.rows, r); ++r) {
      F32 y[kOutputs];
      FromPoints(half[r], y);
      int64_t at = square.offset + channel * square.channel_stride +
                   r * square.row_stride;
      STRIDER_UNROLL
      for (int c = 0; c < kOutputs; ++c, at += square.column_stride) {
        if (!Has<kAccess>(square.columns, c)) break;
        F32 sum = y[c] + bias;
        if (residual != nullptr)
          sum += Read<kAccess>(residual + at, square, channel);
        sum = Clamp(sum, Splat(epilogue.min), Splat(epilogue.max));
        if (kAccess != Access::kAny) {
          Store(output + at, sum);
        } else {
          Scatter(output + at, square.channel_stride,
                  Min(kLanes, square.channels - channel), sum);
        }
      }
    }
  }
}

Access AccessFor(const Square& square, int side) {
  if (square.channel_stride != 1 || square.channels % kLanes != 0)
    return Access::kAny;
  return (square.rows & square.columns) == (1U << side) - 1 ? Access::kWhole
                                                            : Access::kClipped;
}

template <int kOutputs>
void Input(const float* input, const Square& square, float* points,
           int64_t point_stride) {
  constexpr int kSide = kOutputs + 2;
  switch (AccessFor(square, kSide)) {
    case Access::kWhole:
      return TransformInput<kSide, Access::kWhole>(input, square, points,
                                                   point_stride);
    case Access::kClipped:
      return TransformInput<kSide, Access::kClipped>(input, square, points,
                                                     point_stride);
    case Access::kAny:
      return TransformInput<kSide, Access::kAny>(input, square, points,
                                                 point_stride);
  }
}

template <int kOutputs>
void Output(const float* points, int64_t point_stride, const Square& square,
            const FloatEpilogueArgs& epilogue, const float* residual,
            float* output) {
  const auto transform = AccessFor(square, kOutputs) == Access::kAny
                             ? TransformOutput<kOutputs, Access::kAny>
                             : TransformOutput<kOutputs, Access::kClipped>;
  transform(points, point_stride, square, epilogue, residual, output);
}

constexpr internal::TransformKernels kKernels = {.two = {Input<2>, Output<2>},
                                                 .four = {Input<4>, Output<4>}};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::TransformKernels, kKernels);
