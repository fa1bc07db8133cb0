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

// Only the layers that `takes_function` marks keep an activation other than a
// clamp.
std::vector<Unit> UnitsOf(const Analysis& analysis, Program program,
                          bool separate_add,
                          const std::vector<bool>& takes_function) {
  const auto int8_stages = [&](const Step& step) {
    const Role role = RoleOf(step, analysis.values);
    Stages stages = role == Role::kProduct ? TraitsOf(step).epilogue : Stages{};
    stages.residual &= !separate_add && step.As<op::Conv>() != nullptr;
    stages.function &= takes_function[step.layer];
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
    Unit& unit = units.emplace_back(Unit{RoleOf(step, analysis.values)});
    step.fused.push_back(step.layer);
    std::ranges::sort(step.fused);
    for (const int layer : step.fused)
      unit.layers.push_back(&analysis.layers[layer]);
    // That of an idiom is its last.
    const auto head =
        std::ranges::find(unit.layers, &analysis.layers[step.layer]);
    std::rotate(unit.layers.begin(), head, head + 1);
    if (unit.role != Role::kFloatOnly) unit.inputs = step.inputs;
    unit.output = analysis.layers[step.fused.back()].node->outputs[0];
  }
  return units;
}

// For each value, whether its integers can get to an int8 product.
std::vector<bool> ReachesProduct(const Analysis& analysis,
                                 absl::Span<const Unit> units,
                                 absl::Span<const std::string> excluded) {
  std::vector<bool> reaches(analysis.values.size());
  for (size_t i = units.size(); i-- > 0;) {
    const Unit& unit = units[i];
    if (excluded[i].empty() &&
        (unit.role == Role::kProduct || reaches[unit.output])) {
      for (const ValueId id : unit.inputs) reaches[id] = true;
    }
  }
  return reaches;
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
  program = FuseIdioms(std::move(program));
  // Rounding after a sigmoid would make zeros of low scores. So where no
  // product needs that, the sums are rounded, and the function stays in float.
  std::vector<bool> takes_function(analysis.layers.size(), true);
  const std::vector<Unit> units =
      UnitsOf(analysis, program, separate_add, takes_function);
  const std::vector<bool> reaches =
      ReachesProduct(analysis, units, std::vector<std::string>(units.size()));
  for (const Unit& unit : units)
    takes_function[&unit.head() - analysis.layers.data()] =
        reaches[unit.output];
  return UnitsOf(analysis, std::move(program), separate_add, takes_function);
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
  const std::vector<bool> reaches_product =
      ReachesProduct(analysis, units, excluded);
  std::vector<bool> integers(analysis.values.size());
  for (int i = 0; i < count; ++i) {
    const Unit& unit = units[i];
    Choice& choice = choices[i];
    choice.why_float =
        unit.role == Role::kFloatOnly ? "no int8 kernel" : excluded[i];
    if (!choice.quantized()) continue;
    if (unit.role != Role::kProduct &&
        !std::ranges::all_of(
            unit.inputs, [&](ValueId id) -> bool { return integers[id]; })) {
      choice.why_float = "float input";
      continue;
    }
    if (unit.role == Role::kRounding && !reaches_product[unit.output]) {
      choice.why_float = "no int8 reader";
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
