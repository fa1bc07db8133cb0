#include "strider/ops/cpu/fast_conv/float_accuracy.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

// Costs about 2%.
constexpr int64_t kShortSum = 64;

// Of the bound of 1e-5, with room for chance.
constexpr double kErrorForShortSums = 4.7e-6;
constexpr double kMaxError = 6.7e-6;

// Beside a mean of 1. Where most weights are larger, an output's own terms are
// at least this share of those that it is mixed with, which keeps the bound on
// each element.
constexpr double kTinyWeight = 1.0 / 256;
constexpr int64_t kAtMostOneTinyIn = 4;

int64_t WholeSumLength(const Scheme& scheme, const ConvFilter& filter) {
  return filter.z.kernel * filter.group_inputs / scheme.parts();
}

// The relative error on the hardest ordinary data: normal inputs and weights
// under a ReLU6, which stops the outputs from growing with the error. It grows
// with the root of a running sum's length; the factor is measured.
double ErrorOf(const Scheme& scheme, const ConvFilter& filter, int64_t length) {
  const int64_t sums = CeilDiv(WholeSumLength(scheme, filter), length);
  return 6.7e-9 * scheme.magnification * std::sqrt(length + sums - 1) *
         std::pow(filter.depth(), 0.25);
}

// Far enough inside float's range for the reciprocal to be normal too.
float PowerOfTwoNear(double magnitude) {
  if (magnitude == 0) return 0;
  return std::ldexp(
      1.0F, std::clamp(std::ilogb(magnitude * std::numbers::sqrt2), -100, 100));
}

bool IsEven(const float* weights, const Balance& balance) {
  const std::vector<double> by_input = Balance::Reciprocals(balance.of_input);
  const std::vector<double> by_output = Balance::Reciprocals(balance.of_output);
  const auto most_tiny = [](const std::vector<double>& factors) {
    return (std::ssize(factors) -
            std::count(factors.begin(), factors.end(), 0.0)) /
           kAtMostOneTinyIn;
  };
  const int64_t most_in_row = most_tiny(by_input);
  std::vector<int64_t> in_column(by_input.size());
  for (const double row_factor : by_output) {
    int64_t in_row = 0;
    for (size_t k = 0; k < by_input.size(); ++k) {
      const double factor = row_factor * by_input[k];
      const int64_t tiny =
          factor != 0 && std::abs(weights[k]) * factor < kTinyWeight ? 1 : 0;
      in_row += tiny;
      in_column[k] += tiny;
    }
    if (in_row > most_in_row) return false;
    weights += by_input.size();
  }
  return *std::max_element(in_column.begin(), in_column.end()) <=
         most_tiny(by_output);
}

}  // namespace

int64_t RunningSumLength(const Scheme& scheme, const ConvFilter& filter) {
  const int64_t whole = WholeSumLength(scheme, filter);
  return ErrorOf(scheme, filter, whole) > kErrorForShortSums
             ? std::min(whole, kShortSum)
             : whole;
}

bool HasShortEnoughSums(const Scheme& scheme, const ConvFilter& filter) {
  return ErrorOf(scheme, filter, RunningSumLength(scheme, filter)) <= kMaxError;
}

float WinogradInputScale(float largest) {
  constexpr float kRoom = 0x1p-10F;
  return largest > 0 && largest < kLeastUsualSize
             ? kRoom / PowerOfTwoNear(largest)
             : kRoom;
}

// Tiny weights may meet the largest inputs, whose sums then need room.
float WinogradWeightScale(float largest) {
  return largest > 0 && largest < kLeastUsualSize
             ? 0x1p-20F / PowerOfTwoNear(largest)
             : 1;
}

std::optional<Balance> Balance::Of(const float* weights, int64_t outputs,
                                   int64_t inputs) {
  if (!std::all_of(weights, weights + outputs * inputs,
                   [](float weight) { return std::isfinite(weight); }))
    return std::nullopt;
  Balance balance = {std::vector<float>(inputs),
                     std::vector<float>(outputs, 1)};
  // Each round evens out one side given the other; two are enough to settle.
  for (int round = 0; round < 2; ++round) {
    std::vector<double> factors = Reciprocals(balance.of_output);
    std::vector<double> sums(inputs);
    for (int64_t c = 0; c < outputs; ++c) {
      for (int64_t k = 0; k < inputs; ++k)
        sums[k] += std::abs(weights[c * inputs + k]) * factors[c];
    }
    for (int64_t k = 0; k < inputs; ++k)
      balance.of_input[k] =
          PowerOfTwoNear(sums[k] / static_cast<double>(outputs));
    factors = Reciprocals(balance.of_input);
    for (int64_t c = 0; c < outputs; ++c) {
      double sum = 0;
      for (int64_t k = 0; k < inputs; ++k)
        sum += std::abs(weights[c * inputs + k]) * factors[k];
      balance.of_output[c] = PowerOfTwoNear(sum / static_cast<double>(inputs));
    }
  }
  if (!IsEven(weights, balance)) return std::nullopt;
  return balance;
}

std::vector<double> Balance::Reciprocals(const std::vector<float>& scales) {
  std::vector<double> reciprocals(scales.size());
  std::transform(scales.begin(), scales.end(), reciprocals.begin(),
                 [](double scale) { return scale == 0 ? 0 : 1 / scale; });
  return reciprocals;
}

}  // namespace strider::internal
