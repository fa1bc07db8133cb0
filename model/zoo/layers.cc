#include "strider/model/zoo/layers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "strider/model/builder_access.h"
#include "strider/model/graph/constant.h"

namespace strider::model::zoo {
namespace {

// That of every layer norm in torchvision's ConvNeXt and ViT.
constexpr float kLayerNormEpsilon = 1e-6F;

template <typename T>
Value Literal(ModelBuilder& net, const Shape& shape, std::vector<T> values) {
  const TensorType type = {DTypeOf(values.data()), shape};
  return BuilderAccess::Literal(
      net,
      MakeConstant({type, [kept = std::move(values)](const TensorView& to) {
                      std::ranges::copy(kept, to.data<T>());
                      return absl::OkStatus();
                    }}));
}

Value List(ModelBuilder& net, const std::vector<int64_t>& values) {
  return Literal(net, {std::ssize(values)}, values);
}

// A layer that is named after its operator.
Value Apply(ModelBuilder& net, const char* op, absl::Span<const Value> inputs,
            Attributes attributes = {}) {
  return BuilderAccess::Layer(net, "", op, inputs, std::move(attributes));
}

// The sizes of some axes, as a list that follows the input's shape.
Value Sizes(ModelBuilder& net, Value x, int64_t start, int64_t end) {
  return Apply(net, "Shape", {x}, {{"start", start}, {"end", end}});
}

}  // namespace

int64_t SizeAlong(const ModelBuilder& net, Value x, int axis) {
  const Shape shape = net.ShapeOf(x);
  if (axis < 0) axis += shape.rank();
  return axis >= 0 && axis < shape.rank() ? shape[axis] : 0;
}

Value Parameter(ModelBuilder& net, const std::string& name, const Shape& shape,
                float low, float high) {
  return BuilderAccess::Weight(net, name, shape, low, high);
}

Value Activate(ModelBuilder& net, const std::string& name, Value x,
               Function function) {
  switch (function) {
    case Function::kNone:
      break;
    case Function::kRelu:
      return net.Relu(name, x);
    case Function::kRelu6:
      return net.Clip(name, x, 0, 6);
    case Function::kSigmoid:
      return BuilderAccess::Layer(net, name, "Sigmoid", {x});
    case Function::kSilu: {
      const auto silu = net.Module(name, "SiLU");
      return net.Mul("", x, Apply(net, "Sigmoid", {x}));
    }
    case Function::kHardSigmoid:
      return BuilderAccess::Layer(net, name, "HardSigmoid", {x},
                                  {{"alpha", 1.0F / 6}});
    case Function::kHardSwish:
      return BuilderAccess::Layer(net, name, "HardSwish", {x});
    case Function::kGelu:
      return BuilderAccess::Layer(net, name, "Gelu", {x});
  }
  return x;
}

Value Affine(ModelBuilder& net, const std::string& prefix, Value x,
             int64_t features) {
  const int64_t depth = SizeAlong(net, x, -1);
  const float bound = WeightBound(2, depth);
  const Value weight =
      Parameter(net, prefix + "weight", {features, depth}, -bound, bound);
  x = Apply(net, "MatMul", {x, Permute(net, "", weight, {1, 0})});
  return net.Add(
      "", x,
      Parameter(net, prefix + "bias", {features}, -kBiasBound, kBiasBound));
}

Value LastAxisLinear(ModelBuilder& net, const std::string& name, Value x,
                     int64_t features) {
  const auto linear = net.Module(name, "Linear");
  return Affine(net, "", x, features);
}

Value LayerNorm(ModelBuilder& net, const std::string& name, Value x) {
  const Shape shape = {SizeAlong(net, x, -1)};
  const std::string prefix = name.empty() ? "" : name + ".";
  return BuilderAccess::Layer(
      net, name, "LayerNormalization",
      {x, Parameter(net, prefix + "weight", shape, 0.5F, 1),
       Parameter(net, prefix + "bias", shape, -kBiasBound, kBiasBound)},
      {{"epsilon", kLayerNormEpsilon}});
}

Value SelfAttention(ModelBuilder& net, Value x, int64_t heads) {
  const int64_t width = SizeAlong(net, x, -1);
  const int64_t depth = width / heads;
  const Value all = Affine(net, "in_proj_", x, 3 * width);
  const auto by_head = [&](int64_t part, const std::vector<int64_t>& order) {
    const Value tokens = Narrow(net, all, 2, part * width, width);
    return Permute(net, "", Reshape(net, tokens, {0, 0, heads, depth}), order);
  };
  const float scale = 1 / std::sqrt(static_cast<float>(depth));
  Value queries = by_head(0, {0, 2, 1, 3});
  queries = net.Mul("", queries, Literal<float>(net, {}, {scale}));
  x = Apply(net, "MatMul", {queries, by_head(1, {0, 2, 3, 1})});
  x = Apply(net, "Softmax", {x});
  x = Apply(net, "MatMul", {x, by_head(2, {0, 2, 1, 3})});
  return Reshape(net, Permute(net, "", x, {0, 2, 1, 3}), {0, 0, width});
}

Value Permute(ModelBuilder& net, const std::string& name, Value x,
              const std::vector<int64_t>& order) {
  return BuilderAccess::Layer(net, name, "Transpose", {x}, {{"perm", order}});
}

Value Reshape(ModelBuilder& net, Value x, const std::vector<int64_t>& sizes) {
  return Apply(net, "Reshape", {x, List(net, sizes)});
}

Value Narrow(ModelBuilder& net, Value x, int64_t axis, int64_t start,
             int64_t length) {
  return Apply(
      net, "Slice",
      {x, List(net, {start}), List(net, {start + length}), List(net, {axis})});
}

Value RepeatForBatch(ModelBuilder& net, Value x, Value like) {
  const std::vector<int64_t> ones(std::max(net.ShapeOf(x).rank() - 1, 0), 1);
  const Value sizes =
      net.Concat("", {Sizes(net, like, 0, 1), List(net, ones)}, 0);
  return Apply(net, "Expand", {x, sizes});
}

Value MeanOfPixels(ModelBuilder& net, Value x) {
  return Apply(net, "ReduceMean", {x, List(net, {2, 3})},
               {{"keepdims", int64_t{0}}});
}

Value ShuffleChannels(ModelBuilder& net, Value x) {
  const int64_t channels = ChannelsOf(net, x);
  const Value pixels = Sizes(net, x, 2, 4);
  const auto reshape = [&](Value y, const std::vector<int64_t>& leading) {
    return Apply(net, "Reshape",
                 {y, net.Concat("", {List(net, leading), pixels}, 0)});
  };
  x = Permute(net, "", reshape(x, {0, 2, channels / 2}), {0, 2, 1, 3, 4});
  return reshape(x, {0, channels});
}

}  // namespace strider::model::zoo
