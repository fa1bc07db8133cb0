#include "strider/model/quantize/cost_model.h"

#include <utility>

namespace strider::model {
namespace {

// All are for a nanosecond. Int8's are between those with VNNI and without.
constexpr double kBytes = 20;
constexpr double kRoundings = 8;
struct MultiplyAdds {
  double in_float;
  double in_int8;
};
constexpr MultiplyAdds kDense = {50, 90};
// With few terms to a sum, loads and shuffles set the pace.
constexpr MultiplyAdds kNarrow = {34, 43};
constexpr int64_t kLeastDenseInputs = 3;

double ProductNs(const Network& network, const Unit& unit, bool quantized) {
  const auto* conv = unit.step.As<op::Conv>();
  const bool narrow =
      conv != nullptr && network.ShapeOf(unit.inputs()[0])[1] <
                             kLeastDenseInputs * conv->options.groups;
  const MultiplyAdds rate = narrow ? kNarrow : kDense;
  const double weights =
      WeightsOf(unit.step)->values->type.shape.num_elements();
  return unit.step.cost.macs / (quantized ? rate.in_int8 : rate.in_float) +
         weights * (quantized ? 1 : sizeof(float)) / kBytes;
}

}  // namespace

double EstimatedMs(const Network& network, const Choices& choices) {
  const auto elements = [&](ValueId id) -> double {
    return network.ShapeOf(id).num_elements();
  };
  std::vector<bool> has_integers(network.analysis.values.size());
  double ns = 0;
  for (size_t i = 0; i < choices.size(); ++i) {
    const Unit& unit = network.units[i];
    const Choice& choice = choices[i];
    const absl::Span<const ValueId> rounded = RoundedInputs(unit, choice);
    double bytes = 0;
    for (const ValueId id : rounded) {
      bytes += elements(id) * (has_integers[id] ? 1 : sizeof(float) + 2);
      has_integers[id] = true;
    }
    for (const ValueId id : unit.inputs().subspan(rounded.size()))
      bytes += elements(id) * sizeof(float);
    for (const TensorType& type : unit.step.output_types)
      bytes += choice.integer_output ? type.shape.num_elements() : type.bytes();
    ns += bytes / kBytes;
    ns += unit.is_product() ? ProductNs(network, unit, choice.quantized())
                            : unit.step.cost.macs / kDense.in_float;
    if (!choice.integer_output) continue;
    has_integers[unit.output] = true;
    if (unit.role != Unit::Role::kMovement)
      ns += elements(unit.output) / kRoundings;
  }
  return ns / 1e6;
}

std::vector<double> EstimatedSavingsMs(const Network& network,
                                       Exclusions excluded) {
  const Choices choices = network.Choose(excluded);
  const double now = EstimatedMs(network, choices);
  std::vector<double> savings(choices.size());
  for (size_t i = 0; i < choices.size(); ++i) {
    if (!choices[i].quantized()) continue;
    excluded[i] = "on trial";
    savings[i] = EstimatedMs(network, network.Choose(excluded)) - now;
    excluded[i].clear();
  }
  return savings;
}

}  // namespace strider::model
