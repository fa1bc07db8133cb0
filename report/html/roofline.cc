#include "strider/report/html/roofline.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "strider/ops/cpu/fast_conv/schemes.h"

namespace strider::report {
namespace {

// Between two measured sizes, on logarithmic scales.
double BandwidthAt(int64_t bytes, const std::vector<Bandwidth>& ladder) {
  const auto above =
      std::find_if(ladder.begin(), ladder.end(),
                   [&](const Bandwidth& rung) { return rung.bytes >= bytes; });
  if (above == ladder.begin()) return above->bytes_per_second;
  const Bandwidth& below = above[-1];
  if (above == ladder.end()) return below.bytes_per_second;
  const double way = std::log(static_cast<double>(bytes) / below.bytes) /
                     std::log(static_cast<double>(above->bytes) / below.bytes);
  return below.bytes_per_second *
         std::pow(above->bytes_per_second / below.bytes_per_second, way);
}

}  // namespace

double Saving(const std::string& kernel) {
  double saving = 1;
  // Of the names that the kernel's starts with, the longest comes last.
  for (const internal::Scheme& scheme : internal::kSchemes) {
    if (absl::StartsWith(kernel, scheme.name)) saving = scheme.saving();
  }
  return saving;
}

Limit LimitOf(const model::StepProfile& step, const Roofs& roofs) {
  const double peak =
      (step.int8 ? roofs.int8 : roofs.float32) * Saving(step.kernel);
  const double bandwidth = BandwidthAt(step.bytes, roofs.bandwidths);
  const double computing = step.flops / peak;
  const double moving = step.bytes / bandwidth;
  return {.peak = peak,
          .bandwidth = bandwidth,
          .least_ms = 1000 * std::max(computing, moving),
          .memory_bound = moving > computing};
}

}  // namespace strider::report
