// Prefetches tensors for the transforms while the products run.

#ifndef STRIDER_OPS_CPU_BILINEAR_FETCHER_H_
#define STRIDER_OPS_CPU_BILINEAR_FETCHER_H_

#include "strider/core/simd/simd.h"
#include "strider/ops/cpu/bilinear/kernels.h"

namespace strider::STRIDER_ISA_NAMESPACE {

// Spreads a product's fetches over its register tiles, a few rows to each.
class Fetcher {
 public:
  Fetcher(const internal::ProductArgs& args, int64_t turns)
      : next_(args.fetches),
        end_(args.fetches + args.fetch_count),
        turns_(turns) {
    for (const Fetch* fetch = next_; fetch != end_; ++fetch)
      lines_ += fetch->rows * LinesIn(fetch->row_bytes);
  }

  STRIDER_INLINE void Turn() {
    if (fetch_.rows <= 0) {
      if (next_ == end_) return;
      StartNext();
    }
    const std::byte* row = fetch_.row;
    for (int64_t i = 0; i < rows_per_turn_; ++i, row += fetch_.row_step) {
      int64_t at = 0;
      do {
        __builtin_prefetch(row + at, /*rw=*/0, /*locality=*/2);
      } while ((at += kLine) < fetch_.row_bytes);
    }
    fetch_.row = row;
    fetch_.rows -= rows_per_turn_;
  }

 private:
  using Fetch = internal::Fetch;

  static constexpr int64_t kLine = 64;
  // More at once would only wait for each other.
  static constexpr int64_t kMaxLines = 16;

  static int64_t LinesIn(int64_t bytes) { return (bytes + kLine - 1) / kLine; }

  __attribute__((noinline)) void StartNext() {
    fetch_ = *next_++;
    if (fetch_.row_bytes == fetch_.row_step)
      fetch_ = {fetch_.row, LinesIn(fetch_.rows * fetch_.row_bytes), kLine,
                kLine};
    const int64_t lines = Min(kMaxLines, lines_ / turns_ + 1);
    rows_per_turn_ = (lines - 1) / LinesIn(fetch_.row_bytes) + 1;
  }

  const Fetch* next_;
  const Fetch* end_;
  int64_t turns_;
  int64_t lines_ = 0;
  Fetch fetch_ = {};
  int64_t rows_per_turn_ = 0;
};

}  // namespace strider::STRIDER_ISA_NAMESPACE

#endif  // STRIDER_OPS_CPU_BILINEAR_FETCHER_H_
