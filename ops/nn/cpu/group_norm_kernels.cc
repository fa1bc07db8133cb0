// The two passes of GroupNorm.

#include "strider/core/simd/simd.h"
#include "strider/ops/nn/cpu/kernels.h"
#include "strider/ops/nn/cpu/strided.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

using internal::ColumnSumArgs;
using internal::Moments;
using internal::NormalizeArgs;

using F64 = double __attribute__((vector_size(sizeof(F32))));
constexpr int64_t kDoubles = kLanes / 2;

// gcc 12 takes several instructions for __builtin_convertvector, but not this.
STRIDER_INLINE F64 LoadWidened(const float* from) {
  F64 v = {};
  STRIDER_UNROLL
  for (int i = 0; i < kDoubles; ++i) v[i] = from[i];
  return v;
}

// The moments of kVectors of columns.
template <int kVectors>
struct Strip {
  static constexpr int64_t kWidth = kVectors * kDoubles;

  void Add(const float* row) {
    STRIDER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const F64 x = LoadWidened(row + v * kDoubles) - origins[v];
      sums[v] += x;
      squares[v] += x * x;
    }
  }

  F64 origins[kVectors] = {};
  F64 sums[kVectors] = {};
  F64 squares[kVectors] = {};
};

STRIDER_INLINE void Add(double x, Moments& moments) {
  moments.sum += x;
  moments.squares += x * x;
}

Moments SumRun(const float* from, int64_t count, double origin) {
  Strip<4> strip;
  for (F64& v : strip.origins) v += origin;
  int64_t i = 0;
  for (; i + strip.kWidth <= count; i += strip.kWidth) strip.Add(from + i);
  const auto total = [](const F64* v) {
    const F64 all = (v[0] + v[1]) + (v[2] + v[3]);
    double sum = 0;
    for (int lane = 0; lane < kDoubles; ++lane) sum += all[lane];
    return sum;
  };
  Moments moments = {total(strip.sums), total(strip.squares)};
  for (; i < count; ++i) Add(from[i] - origin, moments);
  return moments;
}

template <int kVectors>
void SumStrips(const ColumnSumArgs& args, int64_t column) {
  constexpr int64_t kWidth = Strip<kVectors>::kWidth;
  for (; column + kWidth <= args.columns; column += kWidth) {
    Strip<kVectors> strip;
    for (int v = 0; v < kVectors; ++v) {
      strip.origins[v] = LoadWidened(args.origins + column + v * kDoubles);
    }
    for (int64_t row = 0; row < args.rows; ++row) {
      strip.Add(args.input + row * args.row_step + column);
    }
    for (int v = 0; v < kVectors; ++v) {
      const F64 sums = strip.sums[v];
      const F64 squares = strip.squares[v];
      Moments* moments = args.moments + column + v * kDoubles;
      for (int lane = 0; lane < kDoubles; ++lane) {
        moments[lane].sum += sums[lane];
        moments[lane].squares += squares[lane];
      }
    }
  }
  if constexpr (kVectors > 1) return SumStrips<kVectors / 2>(args, column);
  for (; column < args.columns; ++column) {
    Moments moments = args.moments[column];
    const double origin = args.origins[column];
    for (int64_t row = 0; row < args.rows; ++row) {
      Add(args.input[row * args.row_step + column] - origin, moments);
    }
    args.moments[column] = moments;
  }
}

void SumColumns(const ColumnSumArgs& args) { SumStrips<4>(args, 0); }

template <bool kPerColumn>
void NormalizeRows(const NormalizeArgs args) {
  const F32 low = Splat(args.low);
  const F32 high = Splat(args.high);
  const int64_t size = args.columns.size;
  const int64_t step = args.columns.step[1];
  for (int64_t row = 0; row < args.rows.size; ++row) {
    const float* from = args.input + row * args.rows.step[1];
    float* to = args.output + row * args.rows.step[0];
    const auto normalized = [&](F32 x, int64_t i) {
      const auto of = [&](const float* values) {
        return kPerColumn ? Load(values + i) : Splat(values[row]);
      };
      return Clamp(MulAdd(x - of(args.mean), of(args.scale), of(args.shift)),
                   low, high);
    };
    int64_t i = 0;
    for (; step == 1 && i + kLanes <= size; i += kLanes) {
      Store(to + i, normalized(Load(from + i), i));
    }
    for (; i < size; i += kLanes) {
      const int64_t count = Min(kLanes, size - i);
      StoreFirst(to + i,
                 normalized(LoadStrided(from + i * step, step, count), i),
                 count);
    }
  }
}

[[gnu::flatten]] void Normalize(const NormalizeArgs& args) {
  args.per_column ? NormalizeRows<true>(args) : NormalizeRows<false>(args);
}

constexpr internal::GroupNormKernels kKernels = {
    .sum_run = SumRun, .sum_columns = SumColumns, .normalize = Normalize};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(internal::GroupNormKernels, kKernels);
