// If and Loop. Where constants decide the way, their subgraphs are written out,
// so that they are counted, fused and planned with the rest.

#include <algorithm>
#include <optional>
#include <vector>

#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/expansion.h"
#include "strider/model/operators/table.h"

namespace strider::model {
namespace {

// Each turn that is written out packs its own weights.
constexpr int kMostTurns = 32;
// Bounds the writing out of loops within loops.
constexpr size_t kMostValues = 1 << 18;

// `inputs` and `outputs` are how many it must have, besides the captures.
absl::StatusOr<Subgraph> ReadSubgraph(Call& call, const char* name, int inputs,
                                      int outputs) {
  Subgraph graph = call.Get<Subgraph>(name).value_or(nullptr);
  if (!graph) return Invalid(Quoted(name), " is required");
  const int64_t own = std::ssize(graph->inputs) - call.node().captures;
  if (own != inputs || std::ssize(graph->outputs) != outputs) {
    return Invalid(Quoted(name), " has ", own, " inputs and ",
                   graph->outputs.size(), " outputs but must have ", inputs,
                   " and ", outputs);
  }
  return graph;
}

absl::Status CheckOne(const Call& call, int input, const char* name,
                      DType dtype) {
  if (!call.Has(input) ||
      (call.dtype(input) == dtype && call.shape(input).num_elements() == 1)) {
    return absl::OkStatus();
  }
  return Invalid(name, " is ", call.dtype(input), " ", call.shape(input),
                 " but must be one ", dtype);
}

// The value, if it is a constant of one element.
std::optional<long double> Known(const ValueInfo& value) {
  if (!value.constant || value.type->shape.num_elements() != 1) return {};
  const absl::StatusOr<Tensor> loaded = value.constant->Load();
  if (!loaded.ok()) return {};
  return NumberAt(*loaded, 0);
}

absl::StatusOr<Step> BindIf(Call& call) {
  const std::vector<ValueId>& inputs = call.node().inputs;
  if (call.inputs() != 1 + call.node().captures) {
    return Invalid("must have one input");
  }
  STRIDER_RETURN_IF_ERROR(CheckOne(call, 0, "the condition", DType::kBool));
  op::If op;
  STRIDER_ASSIGN_OR_RETURN(
      op.then_branch, ReadSubgraph(call, "then_branch", 0, call.outputs()));
  STRIDER_ASSIGN_OR_RETURN(
      op.else_branch, ReadSubgraph(call, "else_branch", 0, call.outputs()));
  Expansion e(call);
  if (const auto condition = Known(e.InfoOf(inputs[0]))) {
    absl::StatusOr<Step> step =
        e.Finish(e.Splice(*(*condition != 0 ? op.then_branch : op.else_branch),
                          absl::MakeConstSpan(inputs).subspan(1)));
    if (!absl::IsUnavailable(step.status())) return step;
  }
  return Step{op};
}

// Unavailable if only a run can tell how many turns it takes, or they are many.
absl::StatusOr<Step> Unroll(Call& call, const op::Loop& loop) {
  Expansion e(call);
  const long double limit =
      loop.has_limit ? Known(e.InfoOf(e.Input(0))).value_or(0) : 0;
  if (limit < 1 || limit > kMostTurns) return absl::UnavailableError("");
  std::vector<ValueId> inputs = call.node().inputs;
  if (!loop.has_condition) inputs[1] = e.Scalar(1, DType::kBool);
  std::vector<std::vector<ValueId>> stacks(call.outputs() - loop.carried);
  for (int turn = 0; turn < limit; ++turn) {
    const std::optional<long double> goes_on =
        loop.has_condition ? Known(e.InfoOf(inputs[1])) : 1;
    if (goes_on == 0 && turn > 0) break;
    if (goes_on != 1 || call.values().size() > kMostValues)
      return absl::UnavailableError("");
    inputs[0] = e.Reshape(e.Integer(turn), loop.counter);
    const std::vector<ValueId> outputs = e.Splice(*loop.body, inputs);
    STRIDER_RETURN_IF_ERROR(e.status());
    std::copy_n(outputs.begin(), 1 + loop.carried, inputs.begin() + 1);
    for (size_t i = 0; i < stacks.size(); ++i) {
      stacks[i].push_back(
          e.Op("Unsqueeze", {outputs[1 + loop.carried + i], e.List({0})}));
    }
  }
  std::vector<ValueId> results(inputs.begin() + 2,
                               inputs.begin() + 2 + loop.carried);
  for (const std::vector<ValueId>& stack : stacks) {
    results.push_back(e.Op("Concat", stack, {{"axis", int64_t{0}}}));
  }
  return e.Finish(results);
}

absl::StatusOr<Step> BindLoop(Call& call) {
  op::Loop loop = {.has_limit = call.Has(0),
                   .has_condition = call.Has(1),
                   .carried = call.inputs() - call.node().captures - 2};
  if (loop.carried < 0 || loop.carried > call.outputs()) {
    return Invalid("has ", loop.carried + 2, " inputs but must have from 2 to ",
                   call.outputs() + 2);
  }
  for (int i = 2; i < call.inputs(); ++i) {
    if (!call.Has(i)) return Invalid("input ", i, " is missing");
  }
  if (!loop.has_limit && !loop.has_condition) {
    return Invalid("has neither a trip count nor a condition, and never ends");
  }
  STRIDER_RETURN_IF_ERROR(CheckOne(call, 0, "the trip count", DType::kInt64));
  STRIDER_RETURN_IF_ERROR(CheckOne(call, 1, "the condition", DType::kBool));
  STRIDER_ASSIGN_OR_RETURN(
      loop.body,
      ReadSubgraph(call, "body", 2 + loop.carried, 1 + call.outputs()));
  const auto& declared = loop.body->values[loop.body->inputs[0]].declared;
  if (declared && declared->axes && declared->axes->size() == 1)
    loop.counter = {1};
  absl::StatusOr<Step> step = Unroll(call, loop);
  return absl::IsUnavailable(step.status()) ? Step{loop} : step;
}

// Name, bind function, fewest and most inputs, and float inputs.
constexpr Operator kOperators[] = {
    {"If", BindIf, 1, kAny, 0},
    {"Loop", BindLoop, 0, kAny, 0},
};

}  // namespace

absl::Span<const Operator> ControlFlowOperators() { return kOperators; }

}  // namespace strider::model
