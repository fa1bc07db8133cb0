#include "strider/observers/cpu/scan.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/observers/cpu/kernels.h"
#include "strider/observers/histogram.h"

namespace strider {
namespace {

// Some microseconds of reading: far more than it costs to hand out a task and
// to fold its result in under a lock.
constexpr int64_t kTaskValues = 1 << 16;

// A task's minima and maxima stay in the first-level cache.
constexpr int64_t kTaskRanges = 1024;
static_assert(kTaskRanges % kMaxLanes == 0);

// Room for the kernel's extra bin, and a cache line more so that one bin's
// tallies are never a multiple of 4 KiB apart, which stalls x86's loads.
constexpr int64_t TallyStride(int bins) { return bins + 32; }

// Widens each channel's range over matrices that are cut into one tile a task.
class RangeScan {
 public:
  RangeScan(Context& context, std::vector<ValueRange>& ranges)
      : context_(context),
        kernels_(KernelsFor<ObserverKernels>(context.isa())),
        ranges_(ranges) {}

  // Each row is of one channel, and the channels take turns.
  absl::Status ByRow(const FloatMatrix& matrix) {
    // Prefetchers start afresh in each task, so where every thread still gets
    // several tasks, longer ones are faster.
    const int64_t share = matrix.rows * matrix.columns / context_.threads();
    const int64_t values =
        share >= 32 * kTaskValues ? 4 * kTaskValues : kTaskValues;
    const int64_t columns = std::min(matrix.columns, values);
    return ForEachTile(
        matrix, std::min(values / columns, kTaskRanges), columns,
        [&](const Tile& tile) {
          Fold(kernels_.row_ranges(tile.matrix, tile.min, tile.max), tile,
               tile.first_row, tile.matrix.rows, 1);
        });
  }

  // The channels take turns of `inner` columns.
  absl::Status ByColumn(const FloatMatrix& matrix, int64_t inner) {
    const int64_t columns = std::min(matrix.columns, kTaskRanges);
    return ForEachTile(
        matrix, kTaskValues / columns, columns, [&](const Tile& tile) {
          Fold(kernels_.column_ranges(tile.matrix, tile.min, tile.max), tile,
               tile.first_column, tile.matrix.columns, inner);
        });
  }

  int64_t skipped() const { return skipped_; }

 private:
  struct Tile {
    FloatMatrix matrix;
    int64_t first_row;
    int64_t first_column;
    float* min;  // kTaskRanges of each, for the kernel to fill.
    float* max;
  };

  absl::Status ForEachTile(const FloatMatrix& matrix, int64_t rows,
                           int64_t columns,
                           absl::FunctionRef<void(const Tile&)> scan) {
    const int64_t across = CeilDiv(matrix.columns, columns);
    return context_.ParallelFor(
        {.name = "observer_min_max",
         .tasks = CeilDiv(matrix.rows, rows) * across,
         .scratch_bytes = 2 * kTaskRanges * sizeof(float)},
        [&](int64_t task, std::byte* scratch) {
          const int64_t row = task / across * rows;
          const int64_t column = task % across * columns;
          auto* min = reinterpret_cast<float*>(scratch);
          const FloatMatrix part = {matrix.data + row * matrix.stride + column,
                                    std::min(rows, matrix.rows - row),
                                    std::min(columns, matrix.columns - column),
                                    matrix.stride};
          scan({part, row, column, min, min + kTaskRanges});
        });
  }

  // The tile's result i belongs to channel (first + i) / turn % channels.
  void Fold(int64_t skipped, const Tile& tile, int64_t first, int64_t count,
            int64_t turn) {
    size_t channel = first / turn % ranges_.size();
    const std::lock_guard lock(mutex_);
    skipped_ += skipped;
    for (int64_t i = 0, end = turn - first % turn; i < count; end += turn) {
      ValueRange range = ranges_[channel];
      for (; i < std::min(end, count); ++i) {
        range.min = std::min(range.min, tile.min[i]);
        range.max = std::max(range.max, tile.max[i]);
      }
      // Adding 0 turns -0 into 0, or the order of tasks would pick the sign.
      ranges_[channel] = {range.min + 0.0F, range.max + 0.0F};
      if (++channel == ranges_.size()) channel = 0;
    }
  }

  Context& context_;
  const ObserverKernels& kernels_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<ValueRange>& ranges_;
  int64_t skipped_ = 0;
};

absl::Status ScanRanges(RangeScan& scan, const float* values,
                        const ChannelGeometry& geometry) {
  const auto [outer, channels, inner] = geometry;
  // Reducing a row's vectors to one value costs about as much as folding in
  // four columns, which happens once for many rows.
  if (inner >= 4 * std::min<int64_t>(outer, 32)) {
    return scan.ByRow({values, outer * channels, inner, inner});
  }
  // Narrow rows, such as RGB pixels, are joined to fill whole vectors.
  const int64_t period = channels * inner;
  const int64_t joined =
      period < 64 ? RoundUp(CeilDiv(128, period), kMaxLanes) : 1;
  const int64_t width = joined * period;
  const int64_t rows = outer / joined;
  STRIDER_RETURN_IF_ERROR(scan.ByColumn({values, rows, width, width}, inner));
  return scan.ByColumn({values + rows * width, outer % joined, period, period},
                       inner);
}

absl::StatusOr<int64_t> CountNans(Context& context,
                                  absl::Span<const float> values) {
  const ObserverKernels& kernels = KernelsFor<ObserverKernels>(context.isa());
  std::atomic<int64_t> nans = 0;
  STRIDER_RETURN_IF_ERROR(context.ParallelFor(
      {.name = "observer_count_nans",
       .tasks = CeilDiv(values.size(), kTaskValues)},
      [&](int64_t task, std::byte*) {
        const auto part = values.subspan(task * kTaskValues, kTaskValues);
        nans += kernels.count_nans(part.data(), part.size());
      }));
  return nans.load();
}

// For the ranges that the kernel cannot take: a point, or nearly all floats.
void TallyOneByOne(absl::Span<const float> values, ValueRange range, int bins,
                   uint16_t* tallies) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] >= range.min && values[i] <= range.max) {
      ++tallies[i % kTallies * TallyStride(bins) +
                BinOf(values[i], range, bins)];
    }
  }
}

}  // namespace

absl::StatusOr<BatchSummary> Summarize(Context& context, const float* values,
                                       const ChannelGeometry& geometry) {
  BatchSummary summary = {.ranges = std::vector<ValueRange>(geometry.channels)};
  RangeScan scan(context, summary.ranges);
  STRIDER_RETURN_IF_ERROR(ScanRanges(scan, values, geometry));
  const int64_t size = geometry.outer * geometry.channels * geometry.inner;
  summary.counts.finite = size - scan.skipped();
  // Clean batches do not pay for telling NaN from infinity.
  if (scan.skipped() > 0) {
    STRIDER_ASSIGN_OR_RETURN(summary.counts.nan,
                             CountNans(context, absl::MakeSpan(values, size)));
    summary.counts.inf = scan.skipped() - summary.counts.nan;
  }
  return summary;
}

absl::StatusOr<std::vector<double>> CountBins(Context& context,
                                              absl::Span<const float> values,
                                              ValueRange range, int bins) {
  static_assert(kTaskValues / kTallies <= UINT16_MAX);
  const ObserverKernels& kernels = KernelsFor<ObserverKernels>(context.isa());
  const int64_t stride = TallyStride(bins);
  std::mutex mutex;
  // Whole numbers, so the order of the tasks does not change their sums.
  std::vector<double> histogram(bins);
  STRIDER_RETURN_IF_ERROR(context.ParallelFor(
      {.name = "observer_histogram",
       .tasks = CeilDiv(values.size(), kTaskValues),
       .scratch_bytes = kTallies * stride * int64_t{sizeof(uint16_t)}},
      [&](int64_t task, std::byte* scratch) {
        const auto part = values.subspan(task * kTaskValues, kTaskValues);
        auto* tallies = reinterpret_cast<uint16_t*>(scratch);
        std::fill_n(tallies, kTallies * stride, 0);
        if (BinsFitFloat(range, bins)) {
          kernels.tally(part.data(), part.size(), range.min, range.max, bins,
                        tallies, stride);
        } else {
          TallyOneByOne(part, range, bins, tallies);
        }
        const std::lock_guard lock(mutex);
        for (int bin = 0; bin < bins; ++bin) {
          int count = 0;
          for (int i = 0; i < kTallies; ++i) count += tallies[i * stride + bin];
          histogram[bin] += count;
        }
      }));
  return histogram;
}

}  // namespace strider
