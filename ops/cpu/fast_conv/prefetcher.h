// Prefetches tensors for the transforms while the products run.

#ifndef STRIDER_OPS_CPU_FAST_CONV_PREFETCHER_H_
#define STRIDER_OPS_CPU_FAST_CONV_PREFETCHER_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/fast_conv/kernels.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Spreads a product's prefetches over its register tiles, a few rows each.
class Prefetcher {
 public:
  Prefetcher(const internal::BatchedGemmArgs& args, int64_t turns)
      : next_(args.prefetches),
        end_(args.prefetches + args.prefetch_count),
        turns_(turns) {
    for (const PrefetchRows* rows = next_; rows != end_; ++rows)
      lines_ += rows->rows * LinesIn(rows->row_bytes);
  }

  STRIDER_INLINE void Turn() {
    if (current_.rows <= 0) {
      if (next_ == end_) return;
      StartNext();
    }
    const std::byte* row = current_.row;
    for (int64_t i = 0; i < rows_per_turn_; ++i, row += current_.row_step) {
      int64_t at = 0;
      do {
        __builtin_prefetch(row + at, /*rw=*/0, /*locality=*/2);
      } while ((at += kLine) < current_.row_bytes);
    }
    current_.row = row;
    current_.rows -= rows_per_turn_;
  }

 private:
  using PrefetchRows = internal::PrefetchRows;

  static constexpr int64_t kLine = 64;
  // More at once would only wait for each other.
  static constexpr int64_t kMaxLines = 16;

  static int64_t LinesIn(int64_t bytes) { return (bytes + kLine - 1) / kLine; }

  __attribute__((noinline)) void StartNext() {
    current_ = *next_++;
    if (current_.row_bytes == current_.row_step)
      current_ = {current_.row, LinesIn(current_.rows * current_.row_bytes),
                  kLine, kLine};
    const int64_t lines = Min(kMaxLines, lines_ / turns_ + 1);
    rows_per_turn_ = (lines - 1) / LinesIn(current_.row_bytes) + 1;
  }

  const PrefetchRows* next_;
  const PrefetchRows* end_;
  int64_t turns_;
  int64_t lines_ = 0;
  PrefetchRows current_ = {};
  int64_t rows_per_turn_ = 0;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_FAST_CONV_PREFETCHER_H_
