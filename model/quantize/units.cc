#include "strider/model/quantize/units.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/model/passes/passes.h"
#include "strider/model/quantize/graph_edits.h"
#include "strider/model/quantize/other_runtimes.h"

namespace strider::model {
namespace {

using Role = Unit::Role;

Role RoleOf(const Step& step, absl::Span<const ValueInfo> values) {
  const auto is_activation = [&](ValueId id) {
    return !values[id].constant && values[id].type->dtype == DType::kFloat32;
  };
  if (step.inputs.empty() || !std::ranges::all_of(step.inputs, is_activation)) {
    return Role::kFloatOnly;
  }
  if (SuitsInt8Product(step)) return Role::kProduct;
  // A logarithm, say, spans more than 8 bits can, and magnifies their steps.
  const auto* unary = step.As<op::Unary>();
  if (unary != nullptr && !StaysFinite(unary->function.op))
    return Role::kFloatOnly;
  const Scale scale = TraitsOf(step).scale;
  if (scale == Scale::kKept || scale == Scale::kSubset) return Role::kMovement;
  return scale == Scale::kJoined || ClampOf(step) || Int8FormOf(step, values)
             ? Role::kRounding
             : Role::kFloatOnly;
}

Program Fused(Program program, const QuantizeOptions& options) {
  const bool for_strider = options.target == QuantizeTarget::kStrider;
  const std::vector<ValueInfo> values = program.values;
  const auto int8_stages = [&](const Step& step) {
    const Role role = RoleOf(step, values);
    Stages stages = role == Role::kProduct ? TraitsOf(step).epilogue : Stages{};
    stages.residual &= for_strider && !options.separate_add;
    stages.function &= for_strider;
    stages.clamp |= role == Role::kRounding;
    return stages;
  };
  return Rewriter::Apply(FuseIdioms(std::move(program)),
                         [&](Rewriter& rewriter, const Step& next) {
                           AbsorbIntoEpilogue(rewriter, next, int8_stages);
                         });
}

bool HasFixedWeights(const Step& product, absl::Span<const Layer* const> layers,
                     const Analysis& analysis, const std::vector<bool>& fixed) {
  return std::ranges::all_of(layers, [&](const Layer* layer) {
    return std::ranges::all_of(layer->node->inputs, [&](ValueId id) {
      if (id == kNoValue || fixed[id]) return true;
      const ConstantPtr& constant = analysis.values[id].constant;
      return !constant || (constant != WeightsOf(product)->values &&
                           constant != product.epilogue.bias);
    });
  });
}

Unit UnitOf(Step step, const Analysis& analysis,
            const std::vector<bool>& fixed) {
  Unit unit = {RoleOf(step, analysis.values)};
  step.fused.push_back(step.layer);
  std::ranges::sort(step.fused);
  unit.is_fixed = true;
  for (const int number : step.fused) {
    const Layer& layer = analysis.layers[number];
    unit.layers.push_back(&layer);
    for (const ValueId id : layer.node->inputs) {
      if (id != kNoValue && analysis.values[id].constant && !fixed[id])
        unit.is_fixed = false;
    }
  }
  unit.output = unit.layers.back()->node->outputs[0];
  // Weights that follow from a shape would be others at another.
  if (unit.is_product() && !HasFixedWeights(step, unit.layers, analysis, fixed))
    unit.role = Role::kFloatOnly;
  if (WeightsOf(step) != nullptr && WeightBytes(step) > 0 &&
      !SuitsInt8Product(step))
    unit.why_float_only = "sums overflow int32";
  // The head of an idiom is its last.
  const auto head =
      std::ranges::find(unit.layers, &analysis.layers[step.layer]);
  std::rotate(unit.layers.begin(), head, head + 1);
  unit.step = std::move(step);
  return unit;
}

}  // namespace

absl::StatusOr<std::vector<Unit>> FindUnits(const Analysis& analysis,
                                            const QuantizeOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(Program program, ProgramOf(analysis));
  std::vector<bool> is_result(program.values.size());
  for (const ValueId id : program.outputs) is_result[id] = true;
  // A value whose shape a folded node reads has to stay in the graph too.
  const std::vector<int> reads = CountReads(*analysis.graph);
  const std::vector<int> uses = program.CountUses();
  for (ValueId id = 0; id < std::ssize(reads); ++id) {
    if (reads[id] > uses[id]) program.outputs.push_back(id);
  }
  program = Fused(std::move(program), options);

  const std::vector<bool> fixed = FixedValues(*analysis.graph);
  std::vector<Unit> units;
  std::vector<int> makers(program.values.size(), -1);
  for (Step& step : program.steps) {
    const int number = static_cast<int>(units.size());
    for (const ValueId id : step.inputs) {
      if (makers[id] >= 0) units[makers[id]].readers.push_back(number);
    }
    Unit& unit = units.emplace_back(UnitOf(std::move(step), analysis, fixed));
    if (unit.output == kNoValue) continue;
    makers[unit.output] = number;
    unit.is_result = is_result[unit.output];
  }
  AvoidOthersFaults(units);
  return units;
}

bool Matches(const std::string& pattern, const Unit& unit) {
  const std::string inside = pattern + ".*";
  return std::ranges::any_of(unit.layers, [&](const Layer* layer) {
    return layer->name == pattern || layer->node->op == pattern ||
           fnmatch(pattern.c_str(), layer->name.c_str(), 0) == 0 ||
           fnmatch(inside.c_str(), layer->name.c_str(), 0) == 0;
  });
}

}  // namespace strider::model
