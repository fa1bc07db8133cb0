#include "strider/model/passes/views.h"

#include <cmath>
#include <optional>
#include <utility>

#include "strider/model/passes/matching.h"

namespace strider::model {
namespace {

// Bounds the recursion, whatever a file holds.
constexpr int kLongestChain = 16;

// From the last axis on, each new one takes its part of a run of old ones that
// follow on from each other.
std::optional<StridedView> Reshaped(const StridedView& view,
                                    const Shape& shape) {
  StridedView result = {shape, Integers(shape.rank()), view.offset};
  int old = view.shape.rank();
  int64_t left = 1;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      if (view.shape[--old] == 1) continue;
      if (left == 1) stride = view.strides[old];
      if (view.strides[old] != stride * left) return std::nullopt;
      left *= view.shape[old];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

Traced Trace(const Rewriter& rewriter, ValueId id, int depth) {
  const Shape& shape = rewriter.TypeOf(id).shape;
  Traced itself = {id, WholeView(shape)};
  const Step* step = rewriter.Producer(id);
  if (step == nullptr || step->inputs.empty() || depth == kLongestChain)
    return itself;
  if (const std::optional<WithScalar> factor = MatchFactor(rewriter, step)) {
    Traced traced = Trace(rewriter, factor->operand, depth + 1);
    traced.scale *= factor->scalar;
    return std::isnormal(traced.scale) ? traced : itself;
  }
  const std::optional<Cut> cut =
      CutOf(*step, rewriter.TypeOf(step->inputs[0]).shape);
  const auto* transpose = step->As<op::Transpose>();
  if (!cut && transpose == nullptr && !step->As<op::Reshape>()) return itself;
  Traced traced = Trace(rewriter, step->inputs[0], depth + 1);
  StridedView& view = traced.view;
  if (cut) {
    view.offset += cut->start * view.strides[cut->axis];
    view.shape = shape;
  } else if (transpose != nullptr) {
    view = Permuted(view, transpose->order);
  } else if (std::optional<StridedView> reshaped = Reshaped(view, shape)) {
    view = *std::move(reshaped);
  } else {
    return itself;
  }
  return traced;
}

}  // namespace

StridedView WholeView(const Shape& shape) {
  StridedView view = {shape};
  for (int axis = 0; axis < shape.rank(); ++axis)
    view.strides.push_back(shape.Stride(axis, Layout::kContiguous));
  return view;
}

Traced Trace(const Rewriter& rewriter, ValueId id) {
  return Trace(rewriter, id, 0);
}

StridedView Permuted(const StridedView& view, const Integers& order) {
  StridedView result = view;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    result.shape[axis] = view.shape[static_cast<int>(order[axis])];
    result.strides[axis] = view.strides[order[axis]];
  }
  return result;
}

}  // namespace strider::model
