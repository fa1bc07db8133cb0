#include "strider/model/quantize/units.h"

#include <fnmatch.h>

#include <algorithm>
#include <numeric>

#include "strider/core/status_macros.h"
#include "strider/model/passes/passes.h"
#include "strider/model/quantize/graph_edits.h"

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
  const Scale scale = TraitsOf(step).scale;
  if (scale == Scale::kKept || scale == Scale::kSubset) return Role::kMovement;
  return scale == Scale::kJoined || ClampOf(step) || Int8FormOf(step, values)
             ? Role::kRounding
             : Role::kFloatOnly;
}

}  // namespace

absl::StatusOr<std::vector<Unit>> FindUnits(const Analysis& analysis,
                                            bool separate_add) {
  STRIDER_ASSIGN_OR_RETURN(Program program, ProgramOf(analysis));
  // A value whose shape a folded node reads has to stay in the graph too.
  const std::vector<int> reads = CountReads(*analysis.graph);
  const std::vector<int> uses = program.CountUses();
  for (ValueId id = 0; id < std::ssize(reads); ++id) {
    if (reads[id] > uses[id]) program.outputs.push_back(id);
  }
  const auto int8_stages = [&](const Step& step) {
    const Role role = RoleOf(step, analysis.values);
    Stages stages = role == Role::kProduct ? TraitsOf(step).epilogue : Stages{};
    stages.residual &= !separate_add;
    // A clamp after a concat would have to be done on each of its parts.
    stages.clamp |=
        role == Role::kRounding && TraitsOf(step).scale == Scale::kOwn;
    return stages;
  };
  program = Rewriter::Apply(std::move(program),
                            [&](Rewriter& rewriter, const Step& next) {
                              AbsorbIntoEpilogue(rewriter, next, int8_stages);
                            });

  std::vector<Unit> units;
  for (Step& step : program.steps) {
    Unit& unit = units.emplace_back(
        Unit{RoleOf(step, analysis.values), {&analysis.layers[step.layer]}});
    std::ranges::sort(step.fused);
    for (const int layer : step.fused)
      unit.layers.push_back(&analysis.layers[layer]);
    if (unit.role != Role::kFloatOnly) unit.inputs = step.inputs;
    unit.output = unit.layers.back()->node->outputs[0];
  }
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

std::vector<ValueId> ScaleSources(const Analysis& analysis,
                                  absl::Span<const Unit> units) {
  const std::vector<int> reads = CountReads(*analysis.graph);
  std::vector<ValueId> sources(analysis.values.size());
  std::iota(sources.begin(), sources.end(), 0);
  // What only goes into a concat or a max pool is best scaled for the result.
  for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
    const Scale scale = TraitsOf(*unit->head().step).scale;
    if (scale != Scale::kKept && scale != Scale::kJoined) continue;
    for (const ValueId id : unit->inputs) {
      if (reads[id] == 1) sources[id] = sources[unit->output];
    }
  }
  for (const Unit& unit : units) {
    if (unit.role == Role::kMovement && sources[unit.output] == unit.output) {
      sources[unit.output] = sources[unit.inputs[0]];
    }
  }
  return sources;
}

std::vector<Choice> Choose(const Analysis& analysis,
                           absl::Span<const Unit> units,
                           absl::Span<const std::string> excluded) {
  const int count = static_cast<int>(units.size());
  std::vector<Choice> choices(count);
  std::vector<bool> reaches_product(analysis.values.size());
  for (int i = count - 1; i >= 0; --i) {
    const Unit& unit = units[i];
    choices[i].why_float =
        unit.role == Role::kFloatOnly ? "no int8 kernel" : excluded[i];
    if (choices[i].quantized() &&
        (unit.role == Role::kProduct || reaches_product[unit.output])) {
      for (const ValueId id : unit.inputs) reaches_product[id] = true;
    }
  }
  std::vector<bool> integers(analysis.values.size());
  for (int i = 0; i < count; ++i) {
    const Unit& unit = units[i];
    Choice& choice = choices[i];
    if (!choice.quantized()) continue;
    if (unit.role != Role::kProduct &&
        !std::ranges::all_of(
            unit.inputs, [&](ValueId id) -> bool { return integers[id]; })) {
      choice.why_float = "float input";
      continue;
    }
    // Rounding a classifier's scores would gain nothing, and make ties.
    const bool is_classifier =
        unit.role == Role::kProduct && !reaches_product[unit.output] &&
        analysis.values[unit.output].type->shape.rank() == 2;
    integers[unit.output] = choice.integer_output = !is_classifier;
  }
  return choices;
}

}  // namespace strider::model
