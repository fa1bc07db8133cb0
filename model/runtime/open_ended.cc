#include "strider/model/runtime/open_ended.h"

#include <algorithm>
#include <utility>

#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/model/cpu/memory_check.h"
#include "strider/model/cpu/selection.h"
#include "strider/model/graph/errors.h"

namespace strider::model {
namespace {

using Results = absl::StatusOr<std::vector<Tensor>>;

Results Only(absl::StatusOr<Tensor> tensor) {
  STRIDER_RETURN_IF_ERROR(tensor.status());
  std::vector<Tensor> results;
  results.push_back(*std::move(tensor));
  return results;
}

// What a loop gives in each turn, along a new first axis.
class Stack {
 public:
  // Without a turn, only the file can tell the type.
  explicit Stack(const std::optional<DeclaredType>& declared) {
    if (!declared) return;
    Integers dims;
    for (const DeclaredAxis& axis :
         declared->axes.value_or(std::vector<DeclaredAxis>())) {
      dims.push_back(axis.size.value_or(0));
    }
    type_ = {declared->dtype, Shape(dims)};
  }

  absl::Status Push(const ConstTensorView& view) {
    const TensorType type = {view.dtype(), view.shape()};
    if (count_ > 0 && type != type_) {
      return Invalid("a scan output changes from ", type_.dtype, " ",
                     type_.shape, " to ", type.dtype, " ", type.shape);
    }
    type_ = type;
    const int64_t used = count_++ * type.bytes();
    if (used + type.bytes() > bytes_.size()) {
      const int64_t room = 2 * used + type.bytes();
      STRIDER_RETURN_IF_ERROR(CheckFits(1.0 * room + AllocatedBytes()));
      STRIDER_ASSIGN_OR_RETURN(Buffer larger, Buffer::Allocate(room));
      std::copy_n(bytes_.data(), used, larger.data());
      bytes_ = std::move(larger);
    }
    std::copy_n(static_cast<const std::byte*>(view.raw_data()), type.bytes(),
                bytes_.data() + used);
    return absl::OkStatus();
  }

  absl::StatusOr<Tensor> Whole() const {
    Integers dims(type_.shape.dims().begin(), type_.shape.dims().end());
    dims.insert(dims.begin(), count_);
    STRIDER_RETURN_IF_ERROR(CheckRange("a scan output's rank", dims.size(), 0U,
                                       unsigned{kMaxRank}));
    STRIDER_ASSIGN_OR_RETURN(Tensor whole,
                             AllocateIfItFits(type_.dtype, Shape(dims)));
    std::copy_n(bytes_.data(), BytesOf(whole),
                static_cast<std::byte*>(whole.view().raw_data()));
    return whole;
  }

 private:
  TensorType type_;
  int64_t count_ = 0;
  Buffer bytes_;
};

Results RunLoop(const op::Loop& loop, absl::Span<const ConstTensorView> inputs,
                SubgraphRunner run_subgraph) {
  const int64_t limit = loop.has_limit ? *inputs[0].data<int64_t>() : INT64_MAX;
  if (loop.has_limit) inputs.remove_prefix(1);
  const bool always = true;
  // The condition, and then the carried values.
  std::vector<Tensor> state;
  std::vector<ConstTensorView> first(inputs.begin(), inputs.end());
  if (!loop.has_condition) first.insert(first.begin(), {&always, {}});
  for (const ConstTensorView& view : first) {
    STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                             Tensor::CopyOf(view, Layout::kContiguous));
    state.push_back(std::move(copy));
  }
  const Graph& body = *loop.body;
  std::vector<Stack> stacks;
  for (size_t i = first.size(); i < body.outputs.size(); ++i) {
    stacks.emplace_back(body.values[body.outputs[i].value].declared);
  }
  for (int64_t turn = 0; turn < limit; ++turn) {
    const absl::Span<const bool> goes_on = state[0].elements<bool>();
    if (goes_on.size() != 1)
      return Invalid("the body's condition is not one bool");
    if (loop.has_condition && !goes_on[0]) break;
    std::vector<ConstTensorView> given = {{&turn, loop.counter}};
    given.insert(given.end(), state.begin(), state.end());
    STRIDER_ASSIGN_OR_RETURN(state, run_subgraph(0, std::move(given)));
    for (auto stack = stacks.rbegin(); stack != stacks.rend(); ++stack) {
      STRIDER_RETURN_IF_ERROR(stack->Push(state.back()));
      state.pop_back();
    }
  }
  state.erase(state.begin());
  for (const Stack& stack : stacks) {
    STRIDER_ASSIGN_OR_RETURN(Tensor whole, stack.Whole());
    state.push_back(std::move(whole));
  }
  return state;
}

}  // namespace

std::vector<const Graph*> SubgraphsOf(const Step& step) {
  if (const auto* loop = step.As<op::Loop>()) return {loop->body.get()};
  const auto* branches = step.As<op::If>();
  if (branches == nullptr) return {};
  return {branches->then_branch.get(), branches->else_branch.get()};
}

Results RunOpenEndedStep(const Step& step,
                         absl::Span<const ConstTensorView> inputs,
                         SubgraphRunner run_subgraph) {
  if (step.As<op::If>())
    return run_subgraph(*inputs[0].data<bool>() ? 0 : 1, {});
  if (const auto* loop = step.As<op::Loop>()) {
    return RunLoop(*loop, inputs, run_subgraph);
  }
  if (const auto* suppression = step.As<op::NonMaxSuppression>()) {
    return Only(SuppressNonMaxima(*suppression, inputs[0], inputs[1]));
  }
  return Only(FindNonZero(inputs[0]));
}

}  // namespace strider::model
