// The passes that observers make over a batch, split among a context's threads.

#ifndef STRIDER_OBSERVERS_CPU_SCAN_H_
#define STRIDER_OBSERVERS_CPU_SCAN_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/observers/channel_geometry.h"
#include "strider/observers/state.h"

namespace strider {

struct BatchSummary {
  ValueCounts counts;
  std::vector<ValueRange> ranges;  // Of each channel's finite values.
};

absl::StatusOr<BatchSummary> Summarize(Context& context, const float* values,
                                       const ChannelGeometry& geometry);

// The histogram of those `values` that lie within `range`.
absl::StatusOr<std::vector<double>> CountBins(Context& context,
                                              absl::Span<const float> values,
                                              ValueRange range, int bins);

}  // namespace strider

#endif  // STRIDER_OBSERVERS_CPU_SCAN_H_
