#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "strider/model/passes/matching.h"
#include "strider/model/passes/passes.h"
#include "strider/model/passes/views.h"

namespace strider::model {
namespace {

// Null unless it is a product of two stacks of matrices, neither of them empty.
const nn::MatMulOptions* StackedProduct(const Rewriter& rewriter,
                                        const Step* step) {
  const auto* product = step != nullptr ? step->As<op::MatMul>() : nullptr;
  if (product == nullptr || step->inputs.size() != 2) return nullptr;
  for (const ValueId id : step->inputs) {
    const Shape& shape = rewriter.TypeOf(id).shape;
    if (shape.rank() < 2 || shape.num_elements() == 0) return nullptr;
  }
  return &product->options;
}

// `view` broadcast to the leading axes of `shape`, and to its last two as well
// unless they are a matrix of its own.
StridedView Broadcast(const StridedView& view, Shape shape, bool is_matrix) {
  const int missing = shape.rank() - view.shape.rank();
  Integers strides(shape.rank());
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] > 1) strides[missing + axis] = view.strides[axis];
    if (is_matrix && axis >= view.shape.rank() - 2)
      shape[missing + axis] = view.shape[axis];
  }
  return {shape, strides, view.offset};
}

class Matcher {
 public:
  explicit Matcher(Rewriter& rewriter) : rewriter_(rewriter) {}

  void Fuse(const Step& last) {
    const nn::MatMulOptions* mixing = StackedProduct(rewriter_, &last);
    if (mixing == nullptr || mixing->transpose_a || mixing->alpha != 1) return;
    const Shape scores = rewriter_.TypeOf(last.inputs[0]).shape;
    const Shape output = last.output_types[0].shape;
    const int rank = scores.rank();
    const Step* softmax = Take(last.inputs[0]);
    if (softmax == nullptr || !softmax->As<op::Softmax>() ||
        softmax->As<op::Softmax>()->axis != rank - 1 || rank != output.rank() ||
        scores.dims().first(rank - 1) != output.dims().first(rank - 1)) {
      return;
    }
    const Step* first = TakeScaled(softmax->inputs[0]);
    ValueId mask = kNoValue;
    if (IsJust(first, nn::BinaryOp::kAdd) && op_.scale == 1) {
      const int i = LeadsToProduct(first->inputs[0]) ? 0 : 1;
      mask = first->inputs[1 - i];
      first = TakeScaled(first->inputs[i]);
    }
    const nn::MatMulOptions* scoring = StackedProduct(rewriter_, first);
    if (scoring == nullptr || first->output_types[0].shape != scores) return;

    op_.scale *= scoring->alpha;
    op_.scale *=
        AddOperand(first->inputs[0], scoring->transpose_a, output, true);
    op_.scale *=
        AddOperand(first->inputs[1], scoring->transpose_b, output, true);
    AddOperand(last.inputs[1], mixing->transpose_b, output, false);
    if (!std::isnormal(op_.scale)) return;
    if (mask != kNoValue) {
      inputs_.push_back(mask);
      op_.views.push_back(
          Broadcast(WholeView(rewriter_.TypeOf(mask).shape), scores, false));
    }
    op_.output = WholeView(output);
    parts_.push_back(&last);
    Step step = {.op = op_,
                 .output_types = last.output_types,
                 .inputs = inputs_,
                 .outputs = last.outputs,
                 .layer = last.layer};
    for (const Step* part : parts_) {
      step.cost.macs += part->cost.macs;
      step.cost.flops += part->cost.flops;
    }
    rewriter_.Replace(last, {{std::move(step), parts_}});
  }

 private:
  const Step* Take(ValueId id) {
    return parts_.emplace_back(rewriter_.SoleProducer(id));
  }

  // Passes one scalar factor.
  const Step* TakeScaled(ValueId id) {
    const Step* step = Take(id);
    const std::optional<WithScalar> factor = MatchFactor(rewriter_, step);
    if (!factor) return step;
    op_.scale *= factor->scalar;
    return Take(factor->operand);
  }

  bool LeadsToProduct(ValueId id) const {
    const Step* step = rewriter_.SoleProducer(id);
    if (const std::optional<WithScalar> factor = MatchFactor(rewriter_, step))
      step = rewriter_.SoleProducer(factor->operand);
    return StackedProduct(rewriter_, step) != nullptr;
  }

  // Returns the factor that it has left out, if it `may_scale`.
  float AddOperand(ValueId id, bool transposed, const Shape& output,
                   bool may_scale) {
    Traced traced = Trace(rewriter_, id);
    if (!may_scale && traced.scale != 1)
      traced = {id, WholeView(traced.view.shape)};
    if (transposed) {
      Integers order(traced.view.shape.rank());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order.end()[-2], order.back());
      traced.view = Permuted(traced.view, order);
    }
    inputs_.push_back(traced.base);
    op_.views.push_back(Broadcast(traced.view, output, true));
    return traced.scale;
  }

  Rewriter& rewriter_;
  op::Attention op_ = {.scale = 1};
  std::vector<ValueId> inputs_;
  std::vector<const Step*> parts_;
};

// The kernel stores rows wherever they belong.
void AbsorbTranspose(Rewriter& rewriter, const Step& turn) {
  const Integers& order = turn.As<op::Transpose>()->order;
  const Step* source = rewriter.SoleProducer(turn.inputs[0]);
  if (source == nullptr || !source->As<op::Attention>() ||
      order.back() != std::ssize(order) - 1) {
    return;
  }
  Step fused = *source;
  StridedView& output = std::get<op::Attention>(fused.op).output;
  const StridedView stored = WholeView(source->output_types[0].shape);
  if (output.strides != stored.strides || output.shape != stored.shape) return;
  const StridedView turned = WholeView(turn.output_types[0].shape);
  for (size_t axis = 0; axis < order.size(); ++axis)
    output.strides[order[axis]] = turned.strides[axis];
  fused.output_types = turn.output_types;
  fused.outputs = turn.outputs;
  rewriter.Replace(*source, {{std::move(fused), {source, &turn}}});
}

}  // namespace

Program FuseAttention(Program program) {
  const std::vector<int> uses = program.CountUses();
  program = Rewriter::Apply(
      std::move(program), [](Rewriter& rewriter, const Step& step) {
        step.As<op::Transpose>() ? AbsorbTranspose(rewriter, step)
                                 : Matcher(rewriter).Fuse(step);
      });
  return DropUnread(std::move(program), uses);
}

}  // namespace strider::model
