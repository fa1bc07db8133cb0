#include <algorithm>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/model/passes/passes.h"

namespace strider::model {
namespace {

// Fewer bytes of scores than this stay in some cache anyway.
constexpr int64_t kLeastBytes = 4 << 20;
// Of a block of scores. But each block packs the keys and the values anew, so
// it has enough rows to pay for that.
constexpr int64_t kBlockBytes = 1 << 20;
constexpr int64_t kLeastRows = 128;

// Null unless it is a product of two stacks of matrices, with no broadcasting.
const nn::MatMulOptions* StackedProduct(const Rewriter& rewriter,
                                        const Step* step) {
  const auto* product = step != nullptr ? step->As<op::MatMul>() : nullptr;
  if (product == nullptr || step->inputs.size() != 2 ||
      product->options.transpose_a) {
    return nullptr;
  }
  const Shape& a = rewriter.TypeOf(step->inputs[0]).shape;
  const Shape& b = rewriter.TypeOf(step->inputs[1]).shape;
  const bool stacked =
      a.rank() >= 2 && a.rank() == b.rank() &&
      a.dims().first(a.rank() - 2) == b.dims().first(b.rank() - 2);
  return stacked ? &product->options : nullptr;
}

void Fuse(Rewriter& rewriter, const Step& last) {
  const nn::MatMulOptions* mixing = StackedProduct(rewriter, &last);
  if (mixing == nullptr || mixing->transpose_b || mixing->alpha != 1) return;
  const TensorType scores = rewriter.TypeOf(last.inputs[0]);
  const int axis = scores.shape.rank() - 1;
  const Step* softmax = rewriter.SoleProducer(last.inputs[0]);
  if (scores.bytes() < kLeastBytes || softmax == nullptr ||
      !softmax->As<op::Softmax>() || softmax->As<op::Softmax>()->axis != axis) {
    return;
  }
  const Step* first = rewriter.SoleProducer(softmax->inputs[0]);
  const nn::MatMulOptions* scoring = StackedProduct(rewriter, first);
  if (scoring == nullptr) return;

  const int64_t queries = scores.shape[axis - 1];
  const int64_t keys = scores.shape[axis];
  const int64_t most =
      std::max(kLeastRows, kBlockBytes / SizeOf(scores.dtype) / keys);
  const TensorType block = {scores.dtype,
                            {CeilDiv(queries, CeilDiv(queries, most)), keys}};
  Step step = {
      .op = op::Attention{*scoring},
      .output_types = {last.output_types[0], block},
      .cost = {first->cost.macs + last.cost.macs,
               first->cost.flops + softmax->cost.flops + last.cost.flops},
      .inputs = {first->inputs[0], first->inputs[1], last.inputs[1]},
      .outputs = {last.outputs[0], rewriter.AddValue(block)},
      .layer = last.layer};
  rewriter.Replace(last, {{std::move(step), {first, softmax, &last}}});
}

}  // namespace

Program FuseAttention(Program program) {
  return Rewriter::Apply(std::move(program), Fuse);
}

}  // namespace strider::model
