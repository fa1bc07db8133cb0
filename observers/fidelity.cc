#include "strider/observers/fidelity.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "strider/observers/checks.h"

namespace strider {

Fidelity::Fidelity(const Observer& observer)
    : params_(observer.CalculateQParams().params[0]) {
  // An observer's options have passed this check already.
  const ScaleRule rule = *ScaleRuleFor(observer.state().options);
  lowest_ = static_cast<float>(rule.quant_min() - params_.zero_point);
  highest_ = static_cast<float>(rule.quant_max() - params_.zero_point);
}

void Fidelity::Add(absl::Span<const float> values) {
  const float inverse = 1 / params_.scale;
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    const float rounded = std::rint(value * inverse);
    const float kept = std::clamp(rounded, lowest_, highest_);
    const double error = double{kept} * params_.scale - value;
    ++count_;
    clipped_ += kept != rounded ? 1 : 0;
    signal_ += double{value} * value;
    noise_ += error * error;
  }
}

double Fidelity::clipped_share() const {
  return count_ == 0 ? 0 : static_cast<double>(clipped_) / count_;
}

double Fidelity::snr_decibels() const {
  return noise_ == 0 ? std::numeric_limits<double>::infinity()
                     : 10 * std::log10(signal_ / noise_);
}

}  // namespace strider
