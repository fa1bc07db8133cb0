#include "strider/ops/cpu/winograd/choice.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/ops/cpu/winograd/square_grid.h"

namespace strider::internal {
namespace {

// Beyond this, the transforms' magnification of a long sum's rounding errors
// nears the accuracy bound, and a few squares outgrow the limit on scratch.
constexpr int64_t kMaxGroupInputs = 2048;

// Rough figures for one core, from Zen 3. Weights come from the last-level
// cache or from memory, as they do in a network.
constexpr double kMultiplyAddsPerCycle = 2;
constexpr double kWeightBytesPerCycle = 6;
constexpr double kTransformCyclesPerVector = 3.5;
// A register tile's start and end, in steps of its loop.
constexpr double kTileOverheadSteps = 6;

// Of a matrix product of `rows` by `depth` with each group's weights.
double ProductCycles(const ConvFilter& filter, double rows, int64_t depth,
                     int lanes) {
  const auto vectors =
      static_cast<double>(filter.groups * CeilDiv(filter.group_outputs, lanes));
  const auto steps = static_cast<double>(depth);
  return vectors *
         std::max(rows * (steps + kTileOverheadSteps) / kMultiplyAddsPerCycle,
                  steps * lanes * sizeof(float) / kWeightBytesPerCycle);
}

double WinogradCycles(const ConvFilter& filter, const Shape& output, int side,
                      int lanes) {
  const auto squares = static_cast<double>(
      output[0] * SquareAxis{output[2], side, filter.y.dilation}.squares() *
      SquareAxis{output[3], side, filter.x.dilation}.squares());
  // Channels that end in part of a vector are transformed lane by lane.
  const auto vectors = [&](int64_t group_channels) {
    const int64_t channels = filter.groups * group_channels;
    return static_cast<double>(group_channels % lanes == 0 ? channels / lanes
                                                           : channels);
  };
  return (side + 2) * (side + 2) *
         (ProductCycles(filter, squares, filter.group_inputs, lanes) +
          squares * kTransformCyclesPerVector *
              (vectors(filter.group_inputs) + vectors(filter.group_outputs)));
}

bool Suits(const ConvFilter& filter) {
  return filter.y.kernel == 3 && filter.x.kernel == 3 && filter.y.stride == 1 &&
         filter.x.stride == 1 && filter.group_inputs <= kMaxGroupInputs;
}

}  // namespace

absl::Status CheckWinograd(const ConvFilter& filter) {
  if (Suits(filter)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the layer has a ", filter.y.kernel, "x", filter.x.kernel,
      " kernel, stride ", filter.y.stride, "x", filter.x.stride, " and ",
      filter.group_inputs,
      " input channels a group, but Winograd needs 3x3, stride 1 and at most ",
      kMaxGroupInputs));
}

bool MayUseWinograd(const ConvFilter& filter, ConvAlgorithm algorithm) {
  if (algorithm != ConvAlgorithm::kAuto)
    return algorithm == ConvAlgorithm::kWinograd;
  // Narrower groups have direct kernels of their own, and too little to save.
  return Suits(filter) && filter.group_inputs >= 8 &&
         filter.group_outputs >= 16;
}

int ChooseWinogradSide(const ConvFilter& filter, ConvAlgorithm algorithm,
                       const Shape& output, int lanes) {
  if (!MayUseWinograd(filter, algorithm)) return 0;
  const double two = WinogradCycles(filter, output, 2, lanes);
  const double four = WinogradCycles(filter, output, 4, lanes);
  const double direct = ProductCycles(
      filter, static_cast<double>(output[0] * output[2] * output[3]),
      filter.depth(), lanes);
  if (algorithm == ConvAlgorithm::kAuto && direct <= std::min(two, four))
    return 0;
  return two <= four ? 2 : 4;
}

}  // namespace strider::internal
