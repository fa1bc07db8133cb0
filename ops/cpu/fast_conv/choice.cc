#include "strider/ops/cpu/fast_conv/choice.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/memory.h"
#include "strider/ops/cpu/direct/cost.h"
#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/cpu/fast_conv/float_accuracy.h"
#include "strider/ops/cpu/fast_conv/tile_grid.h"

namespace strider::internal {
namespace {

// Of a position's product. Beyond this, a few tiles outgrow the limit on
// scratch.
constexpr int64_t kMaxDepth = 2048;

// Rough figures for one core, from Zen 3. Very large weights come wholly from
// memory.
constexpr int64_t kHugeWeightBytes = int64_t{16} << 20;
constexpr double kHugeWeightBytesPerCycle = 4;
constexpr double kProductTileCycles = 5;  // For each tile of a register tile.
constexpr double kUnscaleCycles = 3;      // For each vector of integer outputs.
constexpr double kTileCycles = 150;
// Strassen's inputs and products outgrow the second-level cache, which shows
// where each vector of them is a whole cache line. From Zen 4, in float.
constexpr double kSpilledLineCycles = 5;

// A scheme's weights take more memory, so it has to win clearly.
constexpr double kMinGain = 1.03;

// Of a transform, for each position of a vector: a longer rule sums more terms.
double InputCycles(const AxisRule& rule) {
  return 1 + 0.35 * (rule.inputs() + rule.positions());
}
double OutputCycles(const AxisRule& rule) {
  return 1.5 + 0.35 * rule.positions();
}

bool Matches(const AxisRule& rule, const FilterAxis& axis) {
  return axis.kernel == rule.taps && axis.stride == rule.stride &&
         (axis.stride == 1 || axis.dilation == 1);
}

bool Computes(const Scheme& scheme, const ConvFilter& filter) {
  // A slice's inputs are padded to whole vectors, of up to 32.
  const int64_t depth =
      filter.z.kernel * RoundUp(filter.group_inputs / scheme.parts(), 32);
  if (depth > kMaxDepth || filter.phases() > 1) return false;
  if (scheme.parts() == 1)
    return Matches(scheme.y, filter.y) && Matches(scheme.x, filter.x);
  return filter.taps() == 1 && filter.groups == 1 &&
         filter.group_inputs % scheme.parts() == 0 &&
         filter.group_outputs % scheme.parts() == 0;
}

std::string Requirements(ConvAlgorithm algorithm) {
  if (algorithm == ConvAlgorithm::kStrassen) {
    return absl::StrCat(
        "needs 1x1, one group and even numbers of channels, at most ",
        2 * kMaxDepth, " of the input");
  }
  return absl::StrCat(
      "needs 3x3 or 1x3 at stride 1 or (undilated) 2, or 5x5, 1x7 or 7x1 at "
      "stride 1, "
      "and at most ",
      kMaxDepth, " input channels a group, over all its slices in 3-D");
}

bool Allows(ConvAlgorithm algorithm, const Scheme& scheme,
            const ConvFilter& filter) {
  // Narrower groups have direct kernels of their own, and too little to save.
  if (algorithm == ConvAlgorithm::kAuto)
    return std::min(filter.group_inputs, filter.group_outputs) >=
           8 * scheme.parts();
  return algorithm == (scheme.parts() == 1 ? ConvAlgorithm::kWinograd
                                           : ConvAlgorithm::kStrassen);
}

double Real(int64_t count) { return static_cast<double>(count); }

double SchemeCycles(const ConvFilter& filter, const Shape& output,
                    const Scheme& scheme, const FastConvKernels& kernels) {
  const ProductShape shape(filter, scheme, kernels);
  const double tiles = Real(output[0] * TilesPerImage(filter, scheme, output));
  // For one vector of outputs at one position, given its weights or not.
  const double product =
      tiles *
      (Real(shape.input_vectors * shape.lanes) * kernels.cycles_per_k_step +
       kProductTileCycles / Real(std::min<int64_t>(shape.output_vectors,
                                                   kernels.panel_vectors)));
  const bool huge =
      filter.groups * shape.output_vectors * shape.vector_weight_bytes >
      kHugeWeightBytes;
  const double first_product = std::max(
      product, Real(shape.vector_weight_bytes) / scheme.weight_positions() /
                   (huge ? kHugeWeightBytesPerCycle : kWeightBytesPerCycle));
  const double products =
      scheme.weight_positions() * (first_product - product) +
      scheme.positions() * product;

  const AxisRule& longer =
      scheme.y.positions() > scheme.x.positions() ? scheme.y : scheme.x;
  const bool spills = scheme.parts() > 1 && !kernels.integer &&
                      shape.vector_bytes == Buffer::kAlignment;
  const double spill = spills ? kSpilledLineCycles : 0;
  const double input =
      InputCycles(longer) + spill +
      (shape.inputs % shape.input_lanes != 0 ? kStagingCycles : 0);
  const double result = OutputCycles(longer) + spill +
                        (shape.outputs % shape.lanes != 0 ? kStagingCycles : 0);
  const double positions = tiles * scheme.positions();
  const double unscaling = kernels.integer && scheme.parts() == 1
                               ? tiles * scheme.outputs() * kUnscaleCycles
                               : 0;
  return tiles * Real(filter.z.kernel) * kTileCycles +
         Real(filter.groups) *
             (Real(shape.output_vectors) *
                  (products + positions * result + unscaling) +
              Real(shape.input_vectors) * positions * input);
}

}  // namespace

absl::StatusOr<SchemeChoice> SchemeChoice::ForFloats(const ConvFilter& filter,
                                                     ConvAlgorithm algorithm,
                                                     const float* weights) {
  std::optional<bool> balanced;
  return Create(filter, algorithm, [&](const Scheme& scheme) -> const char* {
    if (!scheme.Serves(/*integers=*/false) ||
        !HasShortEnoughSums(scheme, filter))
      return "would not be accurate enough for so many";
    if (scheme.parts() == 1) return nullptr;
    if (!balanced)
      balanced =
          Balance::Of(weights, filter.out_channels(), filter.group_inputs)
              .has_value();
    return *balanced ? nullptr
                     : "would not be accurate for weights that are sparse, so "
                       "uneven or not finite";
  });
}

absl::StatusOr<SchemeChoice> SchemeChoice::ForIntegers(const ConvFilter& filter,
                                                       ConvAlgorithm algorithm,
                                                       int64_t max_weight,
                                                       int64_t max_sum) {
  if (algorithm == ConvAlgorithm::kInt16 ||
      algorithm == ConvAlgorithm::kInnerProduct)
    return Invalid("algorithm is ", NameOf(algorithm),
                   ", which is only for floats");
  return Create(filter, algorithm, [&](const Scheme& scheme) {
    return scheme.Serves(/*integers=*/true) &&
                   IntegerFormFits(scheme, max_weight, max_sum)
               ? nullptr
               : "would not be exact for it";
  });
}

absl::StatusOr<SchemeChoice> SchemeChoice::Create(
    const ConvFilter& filter, ConvAlgorithm algorithm,
    absl::FunctionRef<const char*(const Scheme&)> objection) {
  SchemeChoice choice(filter, algorithm == ConvAlgorithm::kWinograd ||
                                  algorithm == ConvAlgorithm::kStrassen);
  const char* reason = nullptr;
  for (int i = 0; i < kSchemeCount; ++i) {
    if (!Allows(algorithm, kSchemes[i], filter) ||
        !Computes(kSchemes[i], filter))
      continue;
    reason = objection(kSchemes[i]);
    choice.candidates_[i] = reason == nullptr;
  }
  if (!choice.forced_ || choice.candidates_.any()) return choice;
  return Invalid("the layer has a ", filter.y.kernel, "x", filter.x.kernel,
                 " kernel, stride ", filter.y.stride, "x", filter.x.stride,
                 " and ", filter.groups, " group(s) of ", filter.group_inputs,
                 " to ", filter.group_outputs, " channels, but ",
                 NameOf(algorithm), " ",
                 reason != nullptr ? reason : Requirements(algorithm));
}

const Scheme* SchemeChoice::For(const Shape& output,
                                const FastConvKernels& kernels,
                                double direct_cycles) const {
  if (always_direct()) return nullptr;
  const Scheme* best = nullptr;
  double least = forced_ ? std::numeric_limits<double>::infinity()
                         : direct_cycles / kMinGain;
  for (int i = 0; i < kSchemeCount; ++i) {
    if (!candidates_[i]) continue;
    const double cycles = SchemeCycles(filter_, output, kSchemes[i], kernels);
    if (cycles < least) {
      least = cycles;
      best = &kSchemes[i];
    }
  }
  return best;
}

}  // namespace strider::internal
