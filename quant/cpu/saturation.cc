#include "strider/quant/cpu/saturation.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "strider/core/status_macros.h"

namespace strider::internal {
namespace {

// Rewrites one panel. A "row" is the weights of one k-step, for all its lanes.
class PanelSplitter {
 public:
  PanelSplitter(const PackedFilter& bytes, const Panel& panel,
                const Int16Sums& sums)
      : row_bytes_(panel.width * kLaneBytes),
        k_steps_(bytes.layout.k_steps),
        max_weight_sum_(std::numeric_limits<int16_t>::max() / sums.max_input) {
    const int8_t* weights = bytes.weights.data<int8_t>() + panel.weight_offset;
    rows_.assign(weights, weights + k_steps_ * row_bytes_);
    const std::vector<int8_t> zeros(row_bytes_);
    // One product alone always fits.
    for (int64_t k = 0; k < k_steps_; ++k) {
      if (!Fits(Row(k), zeros.data())) MoveToExtra(k, 1, 2);
    }
    // Kernels take an odd step first, and extra steps singly.
    for (int64_t k = k_steps_ % 2; sums.doubled && k < k_steps_; k += 2) {
      if (!Fits(Row(k), Row(k + 1))) MoveToExtra(k + 1, 0, 1);
    }
  }

  const std::vector<int8_t>& rows() const { return rows_; }
  const std::vector<int32_t>& extra_steps() const { return extra_steps_; }

 private:
  int8_t* Row(int64_t index) { return rows_.data() + index * row_bytes_; }

  // Inputs are not negative, so a sum is largest when they meet only the
  // weights of one sign.
  bool Fits(const int8_t* a, const int8_t* b) const {
    int16_t worst = 0;
    for (int64_t i = 0; i < row_bytes_; i += 2) {
      const auto sum = static_cast<int16_t>(a[i] + a[i + 1] + b[i] + b[i + 1]);
      const auto magnitudes =
          static_cast<int16_t>(std::abs(a[i]) + std::abs(a[i + 1]) +
                               std::abs(b[i]) + std::abs(b[i + 1]));
      worst = std::max(worst, static_cast<int16_t>(magnitudes + std::abs(sum)));
    }
    return worst / 2 <= max_weight_sum_;
  }

  // Every `stride`-th byte of row `k`, from `first`.
  void MoveToExtra(int64_t k, int64_t first, int64_t stride) {
    rows_.resize(rows_.size() + row_bytes_);
    int8_t* extra = Row(k_steps_ + std::ssize(extra_steps_));
    for (int64_t i = first; i < row_bytes_; i += stride)
      extra[i] = std::exchange(Row(k)[i], 0);
    extra_steps_.push_back(static_cast<int32_t>(k));
  }

  int64_t row_bytes_;
  int64_t k_steps_;
  int32_t max_weight_sum_;
  std::vector<int8_t> rows_;
  std::vector<int32_t> extra_steps_;
};

}  // namespace

double MeanExtraSteps(const PackedFilter& bytes, const Int16Sums& sums) {
  double total = 0;
  for (const Panel& panel : bytes.layout.panels)
    total += static_cast<double>(
        PanelSplitter(bytes, panel, sums).extra_steps().size());
  return total / static_cast<double>(bytes.layout.panels.size());
}

absl::StatusOr<PackedFilter> WithoutSaturation(const PackedFilter& bytes,
                                               const Int16Sums& sums) {
  PanelLayout layout = bytes.layout;
  std::vector<int8_t> weights;
  for (Panel& panel : layout.panels) {
    const PanelSplitter split(bytes, panel, sums);
    panel.weight_offset = std::ssize(weights);
    panel.extra_steps = {std::ssize(layout.extra_steps),
                         std::ssize(split.extra_steps())};
    weights.insert(weights.end(), split.rows().begin(), split.rows().end());
    layout.extra_steps.insert(layout.extra_steps.end(),
                              split.extra_steps().begin(),
                              split.extra_steps().end());
  }
  layout.weight_bytes = std::ssize(weights);
  STRIDER_ASSIGN_OR_RETURN(PackedFilter packed,
                           PackedFilter::Zeros(std::move(layout)));
  std::memcpy(packed.weights.data(), weights.data(), weights.size());
  return packed;
}

}  // namespace strider::internal
