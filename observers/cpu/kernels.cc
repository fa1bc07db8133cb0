#include "strider/observers/cpu/kernels.h"

#include "strider/core/simd/simd.h"

namespace strider::STRIDER_ISA_NAMESPACE {
namespace {

static_assert(kMaxLanes % kLanes == 0 && kLanes % kTallies == 0);

constexpr float kInfinity = __builtin_inff();
constexpr int32_t kExponent = 0x7F800000;

// Reading from four places at once hides the latency of the arithmetic, and
// keeps more cache misses in flight: 23 GB/s from memory on Zen 3, against 15.
constexpr int kStreams = 4;

// From this length, twice as many streams are long enough to be prefetched.
// They gain some 4% on data that only just overflows the last cache.
constexpr int64_t kLongRow = 1 << 15;

STRIDER_INLINE I32 Bits(F32 v) { return reinterpret_cast<I32>(v); }

STRIDER_INLINE I32 NotFinite(F32 v) {
  return (Bits(v) & kExponent) == kExponent;
}

// Min() and Max() pass over a NaN in their first argument.
STRIDER_INLINE F32 NanWhere(I32 mask, F32 v) {
  return reinterpret_cast<F32>(Bits(v) | mask);
}

STRIDER_INLINE I32 LanesFrom(int64_t first) {
  I32 lanes = {};
  STRIDER_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  return lanes >= static_cast<int32_t>(first);
}

STRIDER_INLINE int64_t SumOfLanes(I32 v) {
  int64_t sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += v[lane];
  return sum;
}

// Values pass through one of these two guards, whose Result() ends a scan.

// Turns what is not finite into NaN, and counts it.
class Screen {
 public:
  STRIDER_INLINE F32 Pass(F32 v, int /*stream*/) {
    const I32 not_finite = NotFinite(v);
    skipped_ -= not_finite;
    return NanWhere(not_finite, v);
  }
  STRIDER_INLINE int64_t Result() const { return SumOfLanes(skipped_); }

 private:
  I32 skipped_ = {};
};

// Only raises an alarm, but in one instruction that does not compete with Min()
// and Max(): a sum of squares is finite only if every value is. Values above
// 1e17 can raise a false one.
class Alarm {
 public:
  STRIDER_INLINE F32 Pass(F32 v, int stream) {
    squares_[stream] = MulAdd(v, v, squares_[stream]);
    return v;
  }
  STRIDER_INLINE int64_t Result() const {
    return -SumOfLanes(
        NotFinite(squares_[0] + squares_[1] + squares_[2] + squares_[3]));
  }

 private:
  // Starting from 1 keeps the sums clear of slow denormals.
  F32 squares_[kStreams] = {Splat(1.0F), Splat(1.0F), Splat(1.0F), Splat(1.0F)};
};

struct Extremes {
  STRIDER_INLINE void Add(F32 least, F32 greatest) {
    min = Min(least, min);
    max = Max(greatest, max);
  }
  STRIDER_INLINE void Add(F32 v) { Add(v, v); }

  // Leaves the extremes of all lanes in each.
  template <int kDistance = kLanes / 2>
  STRIDER_INLINE void Reduce() {
    Add(SwapLanes<kDistance>(min), SwapLanes<kDistance>(max));
    if constexpr (kDistance > 1) Reduce<kDistance / 2>();
  }

  F32 min = Splat(kInfinity);
  F32 max = Splat(-kInfinity);
};

// Adds as many of `size` values as fill `kCount` equal streams of whole
// vectors, and returns that number.
template <int kCount, typename Guard>
STRIDER_INLINE int64_t AddStreams(const float* values, int64_t size,
                                  Extremes& all, Guard& guard) {
  const int64_t length = size / (kCount * kLanes) * kLanes;
  Extremes parts[kStreams];
  for (int64_t i = 0; i < length; i += kLanes) {
    STRIDER_UNROLL
    for (int stream = 0; stream < kCount; ++stream) {
      const int part = stream % kStreams;
      parts[part].Add(guard.Pass(Load(values + stream * length + i), part));
    }
  }
  STRIDER_UNROLL
  for (const Extremes& part : parts) all.Add(part.min, part.max);
  return kCount * length;
}

template <typename Guard>
int64_t RowRanges(const FloatMatrix& matrix, float* min, float* max) {
  const int64_t columns = matrix.columns;
  const int64_t tail = columns % kLanes;
  const I32 past_tail = LanesFrom(tail);
  Guard guard;
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const float* values = matrix.data + row * matrix.stride;
    Extremes all;
    int64_t i = columns >= kLongRow
                    ? AddStreams<2 * kStreams>(values, columns, all, guard)
                    : AddStreams<kStreams>(values, columns, all, guard);
    for (; i + kLanes <= columns; i += kLanes) {
      all.Add(guard.Pass(Load(values + i), 0));
    }
    if (tail > 0) {
      all.Add(NanWhere(past_tail, guard.Pass(LoadFirst(values + i, tail), 1)));
    }
    all.Reduce();
    min[row] = all.min[0];
    max[row] = all.max[0];
  }
  return guard.Result();
}

// Several rows at a time load and store the extremes less often.
template <int kRows, typename Guard>
STRIDER_INLINE void AddRows(const float* values, int64_t columns,
                            int64_t stride, float* min, float* max,
                            Guard& guard) {
  const auto add = [&](int64_t i, auto load) {
    Extremes extremes = {Load(min + i), Load(max + i)};
    STRIDER_UNROLL
    for (int row = 0; row < kRows; ++row) {
      extremes.Add(guard.Pass(load(values + row * stride + i), row));
    }
    Store(min + i, extremes.min);
    Store(max + i, extremes.max);
  };
  int64_t i = 0;
  for (; i + kLanes <= columns; i += kLanes) {
    add(i, [](const float* from) { return Load(from); });
  }
  if (i < columns) {
    add(i, [&](const float* from) { return LoadFirst(from, columns - i); });
  }
}

template <typename Guard>
int64_t ColumnRanges(const FloatMatrix& matrix, float* min, float* max) {
  const auto [data, rows, columns, stride] = matrix;
  for (int64_t i = 0; i < columns; i += kLanes) {
    Store(min + i, Splat(kInfinity));
    Store(max + i, Splat(-kInfinity));
  }
  Guard guard;
  const int64_t length = rows / kStreams;
  for (int64_t row = 0; row < length; ++row) {
    AddRows<kStreams>(data + row * stride, columns, length * stride, min, max,
                      guard);
  }
  for (int64_t row = length * kStreams; row < rows; ++row) {
    AddRows<1>(data + row * stride, columns, 0, min, max, guard);
  }
  return guard.Result();
}

// The second scan finds the matrix in the cache.
template <auto kAlarmed, auto kScreened>
int64_t ScreenIfNeeded(const FloatMatrix& matrix, float* min, float* max) {
  return kAlarmed(matrix, min, max) == 0 ? 0 : kScreened(matrix, min, max);
}

int64_t CountNans(const float* values, int64_t size) {
  const auto is_nan = [](F32 v) { return (Bits(v) & INT32_MAX) > kExponent; };
  I32 nans = {};
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) nans -= is_nan(Load(values + i));
  return SumOfLanes(nans - is_nan(LoadFirst(values + i, size - i)));
}

void Tally(const float* values, int64_t size, float min, float max, int bins,
           uint16_t* tallies, int64_t stride) {
  const F32 low = Splat(min);
  const F32 high = Splat(max);
  const F32 width = high - low;
  const F32 count = Splat(static_cast<float>(bins));
  const F32 last = count - 1;
  I32 starts = {};
  for (int lane = 0; lane < kLanes; ++lane) {
    starts[lane] = static_cast<int32_t>(lane % kTallies * stride);
  }
  const auto places_of = [&](F32 v) {
    // A true division: a reciprocal would move values on a bin's edge.
    const F32 bin = Min((v - low) * count / width, last);
    return TruncateToInt(((v >= low) & (v <= high)) ? bin : count) + starts;
  };

  // Places pass through memory, from where they load faster than from lanes.
  constexpr int kBlock = 16 * kLanes;
  uint32_t places[kBlock];
  int64_t done = 0;
  for (; done + kBlock <= size; done += kBlock) {
    for (int i = 0; i < kBlock; i += kLanes) {
      Store(places + i, places_of(Load(values + done + i)));
    }
    STRIDER_UNROLL
    for (const uint32_t place : places) ++tallies[place];
  }
  for (; done < size; done += kLanes) {
    const int64_t lanes = Min(size - done, kLanes);
    const I32 rest = places_of(LoadFirst(values + done, lanes));
    for (int lane = 0; lane < lanes; ++lane) ++tallies[rest[lane]];
  }
}

constexpr ObserverKernels kTable = {
    ScreenIfNeeded<RowRanges<Alarm>, RowRanges<Screen>>,
    ScreenIfNeeded<ColumnRanges<Alarm>, ColumnRanges<Screen>>, CountNans,
    Tally};

}  // namespace
}  // namespace strider::STRIDER_ISA_NAMESPACE

STRIDER_EXPORT_KERNELS(ObserverKernels, kTable);
