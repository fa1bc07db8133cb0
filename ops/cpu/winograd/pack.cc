#include "strider/ops/cpu/winograd/pack.h"

#include <array>
#include <utility>
#include <vector>

#include "strider/ops/cpu/winograd/points.h"

namespace strider::internal {
namespace {

// What each of three taps contributes to each point, along one axis.
std::vector<std::array<double, 3>> TapFactors(int side) {
  const std::vector<double> points =
      side == 2 ? std::vector<double>{0, 1, -1}
                : std::vector<double>{0, kWinogradA, -kWinogradA, kWinogradB,
                                      -kWinogradB};
  std::vector<std::array<double, 3>> factors;
  for (size_t i = 0; i < points.size(); ++i) {
    const double p = points[i];
    double divisor = 1;
    for (size_t j = 0; j < points.size(); ++j)
      divisor *= j == i ? 1 : p - points[j];
    factors.push_back({1 / divisor, p / divisor, p * p / divisor});
  }
  factors.push_back({0, 0, 1});  // Infinity.
  return factors;
}

// One panel, a tap at a time so that the loops run along its channels.
void PackPanel(const ConvFilter& filter, const float* weights,
               const Panel& panel,
               const std::vector<std::array<double, 3>>& factors,
               float* packed) {
  const int64_t inputs = filter.group_inputs;
  for (int64_t input = 0; input < inputs; ++input) {
    double taps[3][3][kMaxPanelVectors * kMaxLanes];
    for (int64_t c = 0; c < panel.channels; ++c) {
      const float* channel =
          weights + (panel.first_channel + c) * filter.depth() + input;
      for (int64_t tap = 0; tap < 9; ++tap)
        taps[tap / 3][tap % 3][c] = channel[tap * inputs];
    }
    float* to = packed + input * panel.width;
    for (const auto& x : factors) {
      double rows[3][kMaxPanelVectors * kMaxLanes];
      for (int r = 0; r < 3; ++r) {
        for (int64_t c = 0; c < panel.channels; ++c) {
          rows[r][c] = x[0] * taps[r][0][c] + x[1] * taps[r][1][c] +
                       x[2] * taps[r][2][c];
        }
      }
      for (const auto& y : factors) {
        for (int64_t c = 0; c < panel.channels; ++c) {
          to[c] = static_cast<float>(y[0] * rows[0][c] + y[1] * rows[1][c] +
                                     y[2] * rows[2][c]);
        }
        to += inputs * panel.width;
      }
    }
  }
}

}  // namespace

absl::StatusOr<PackedFilter> PackWinograd(const ConvFilter& filter,
                                          const float* weights, int side,
                                          const GemmKernels& kernels) {
  ConvFilter transformed = filter;
  transformed.y.kernel = transformed.x.kernel = side + 2;
  PanelLayout layout =
      PanelLayout::ForGemm(transformed, kernels, sizeof(float));
  layout.name = side == 2 ? "winograd2" : "winograd4";
  STRIDER_ASSIGN_OR_RETURN(PackedFilter packed,
                           PackedFilter::Zeros(std::move(layout)));
  const auto factors = TapFactors(side);
  for (const Panel& panel : packed.layout.panels) {
    PackPanel(filter, weights, panel, factors,
              packed.PanelWeights<float>(panel));
  }
  return packed;
}

}  // namespace strider::internal
