#include "strider/model/builder.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strider/core/status_macros.h"
#include "strider/model/analysis/layer_names.h"
#include "strider/model/builder_access.h"
#include "strider/model/graph/constant.h"
#include "strider/model/graph/errors.h"
#include "strider/model/operators/constant_folding.h"
#include "strider/model/operators/table.h"
#include "strider/model/operators/window.h"
#include "strider/model/program/program.h"

namespace strider::model {
namespace {

// 0 if there is no such axis, which the operator will then refuse.
int64_t Channels(const Shape& shape) { return shape.rank() > 1 ? shape[1] : 0; }

Attributes PoolAttributes(const nn::PoolOptions& pool) {
  Attributes attributes =
      WindowAttributes({pool.kernel, pool.stride, pool.dilation, pool.padding});
  attributes["ceil_mode"] = int64_t{pool.ceil_mode};
  attributes["count_include_pad"] = int64_t{pool.count_include_pad};
  return attributes;
}

}  // namespace

// The graph so far, with the types of its values at the default input shapes.
class ModelBuilder::State {
 public:
  struct Weight {
    const char* suffix;
    Shape shape;
    float low;
    float high;
  };

  bool Knows(Value value) const {
    return value.id_ >= 0 && value.id_ < std::ssize(infos);
  }

  Value AddValue(model::Value value, ValueInfo info) {
    infos.push_back(std::move(info));
    Value handle;
    handle.id_ = graph.AddValue(std::move(value));
    return handle;
  }

  Value AddLayer(std::string_view name, const char* op,
                 absl::Span<const Value> inputs, Attributes attributes = {},
                 absl::Span<const Weight> weights = {}) {
    Node node = {.op = op,
                 .outputs = {kNoValue},
                 .attributes = std::move(attributes),
                 .module = module,
                 .name = std::string(name)};
    const absl::StatusOr<Value> output = Connect(node, inputs, weights);
    if (!output.ok()) {
      return Fail(At(DescribeNode(graph.modules, node), output.status()));
    }
    graph.nodes.push_back(std::move(node));
    return *output;
  }

  // `name` is within the current module.
  absl::StatusOr<Value> FindOrAdd(const std::string& name,
                                  const Weight& weight) {
    STRIDER_RETURN_IF_ERROR(weight.shape.ByteSize(DType::kFloat32).status());
    const std::string path =
        PathIn(graph.modules, module, name) + weight.suffix;
    const auto [entry, is_new] = weights_.try_emplace(path);
    if (is_new) {
      const ConstantPtr constant =
          UniformConstant(path, weight.shape, weight.low, weight.high);
      entry->second = AddValue({path, constant}, ValueInfo::Of(constant));
    }
    const Shape& first = infos[entry->second.id_].type->shape;
    if (first != weight.shape) {
      return Invalid(Quoted(path), " is already ", first, ", not ",
                     weight.shape);
    }
    return entry->second;
  }

  Value Fail(const absl::Status& mistake) {
    status.Update(mistake);
    return {};
  }

  Graph graph;
  std::vector<ValueInfo> infos;
  int module = 0;
  absl::Status status;

 private:
  absl::StatusOr<Value> Connect(Node& node, absl::Span<const Value> inputs,
                                absl::Span<const Weight> weights) {
    for (const Value input : inputs) {
      if (!Knows(input)) return Invalid("an input is not from this builder");
      node.inputs.push_back(input.id_);
    }
    if (!weights.empty() && node.name.empty()) {
      return Invalid("a layer with weights needs a name");
    }
    for (const Weight& weight : weights) {
      STRIDER_ASSIGN_OR_RETURN(const Value found, FindOrAdd(node.name, weight));
      node.inputs.push_back(found.id_);
    }
    STRIDER_ASSIGN_OR_RETURN(Step step, Bind(node, infos));
    graph.values.resize(infos.size());  // A composite step has some of its own.
    const Value output = AddValue({}, {.type = step.output_types[0]});
    node.outputs = step.outputs = {output.id_};
    // A later layer may need the values of a computed shape.
    if (step.output_types[0].dtype == DType::kInt64) {
      STRIDER_RETURN_IF_ERROR(DefineOutputs(node, step, infos).status());
    }
    return output;
  }

  absl::flat_hash_map<std::string, Value> weights_;
};

ModelBuilder::ModuleScope::~ModuleScope() { builder_.state_->module = outer_; }

ModelBuilder::ModelBuilder(std::string_view name)
    : state_(std::make_unique<State>()) {
  state_->graph.name = name;
}

ModelBuilder::~ModelBuilder() = default;

ModelBuilder::Value ModelBuilder::Input(std::string_view name,
                                        const Shape& shape) {
  const absl::Status valid = shape.ByteSize(DType::kFloat32).status();
  state_->status.Update(At("input " + Quoted(std::string(name)), valid));
  if (!valid.ok()) return {};
  std::vector<DeclaredAxis> axes;
  for (const int64_t size : shape.dims()) axes.push_back({.size = size});
  const Value input = state_->AddValue(
      {.name = std::string(name), .declared = DeclaredType{.axes = axes}},
      {.type = TensorType{DType::kFloat32, shape}});
  state_->graph.inputs.push_back(input.id_);
  return input;
}

void ModelBuilder::Output(std::string_view name, Value value) {
  if (!state_->Knows(value)) {
    state_->status.Update(Invalid("output ", Quoted(std::string(name)),
                                  " is not from this builder"));
  }
  state_->graph.outputs.push_back({std::string(name), value.id_});
}

ModelBuilder::ModuleScope ModelBuilder::Module(std::string_view name,
                                               std::string_view type) {
  const int outer = state_->module;
  state_->module = state_->graph.modules.Child(outer, name, type);
  if (state_->module == outer) {
    state_->status.Update(
        Invalid("modules nest more than ", kMaxModuleDepth, " deep"));
  }
  return {*this, outer};
}

Shape ModelBuilder::ShapeOf(Value value) const {
  return state_->Knows(value) ? state_->infos[value.id_].type->shape : Shape();
}

ModelBuilder::Value ModelBuilder::Conv(std::string_view name, Value x,
                                       const ConvLayer& layer) {
  const ConvOptions& options = layer.options;
  const int64_t depth =
      options.groups > 0 ? Channels(ShapeOf(x)) / options.groups : 0;
  const auto [height, width] = layer.kernel;
  const float bound = WeightBound(layer.gain, 1.0 * depth * height * width);
  const State::Weight weights[] = {
      {".weight", {layer.channels, depth, height, width}, -bound, bound},
      {".bias", {layer.channels}, -kBiasBound, kBiasBound}};
  Attributes attributes = WindowAttributes(
      {layer.kernel, options.stride, options.dilation, options.padding});
  attributes["group"] = options.groups;
  return state_->AddLayer(name, "Conv", {x}, std::move(attributes),
                          {weights, layer.bias ? 2U : 1U});
}

ModelBuilder::Value ModelBuilder::BatchNorm(std::string_view name, Value x,
                                            float epsilon) {
  const Shape shape = {Channels(ShapeOf(x))};
  return state_->AddLayer(name, "BatchNormalization", {x},
                          {{"epsilon", epsilon}},
                          {{".weight", shape, 0.5F, 1},
                           {".bias", shape, -kBiasBound, kBiasBound},
                           {".running_mean", shape, -kBiasBound, kBiasBound},
                           {".running_var", shape, 0.8F, 1.2F}});
}

ModelBuilder::Value ModelBuilder::Linear(std::string_view name, Value x,
                                         int64_t features) {
  const int64_t depth = Channels(ShapeOf(x));
  const float bound = WeightBound(2, depth);
  return state_->AddLayer(name, "Gemm", {x}, {{"transB", int64_t{1}}},
                          {{".weight", {features, depth}, -bound, bound},
                           {".bias", {features}, -kBiasBound, kBiasBound}});
}

ModelBuilder::Value ModelBuilder::Relu(std::string_view name, Value x) {
  return state_->AddLayer(name, "Relu", {x});
}

ModelBuilder::Value ModelBuilder::Clip(std::string_view name, Value x,
                                       float min, float max) {
  return state_->AddLayer(name, "Clip", {x}, {{"min", min}, {"max", max}});
}

ModelBuilder::Value ModelBuilder::MaxPool(std::string_view name, Value x,
                                          const nn::PoolOptions& pool) {
  return state_->AddLayer(name, "MaxPool", {x}, PoolAttributes(pool));
}

ModelBuilder::Value ModelBuilder::AveragePool(std::string_view name, Value x,
                                              const nn::PoolOptions& pool) {
  return state_->AddLayer(name, "AveragePool", {x}, PoolAttributes(pool));
}

ModelBuilder::Value ModelBuilder::AdaptiveAveragePool(std::string_view name,
                                                      Value x, Size2d size) {
  return state_->AddLayer(name, "AdaptiveAveragePool", {x},
                          {{"output_size", Integers{size.height, size.width}}});
}

ModelBuilder::Value ModelBuilder::Add(std::string_view name, Value a, Value b) {
  return state_->AddLayer(name, "Add", {a, b});
}

ModelBuilder::Value ModelBuilder::Mul(std::string_view name, Value a, Value b) {
  return state_->AddLayer(name, "Mul", {a, b});
}

ModelBuilder::Value ModelBuilder::Concat(std::string_view name,
                                         absl::Span<const Value> parts,
                                         int64_t axis) {
  return state_->AddLayer(name, "Concat", parts, {{"axis", axis}});
}

ModelBuilder::Value ModelBuilder::Flatten(std::string_view name, Value x) {
  return state_->AddLayer(name, "Flatten", {x});
}

ModelBuilder::Value ModelBuilder::Dropout(std::string_view name, Value x) {
  return state_->AddLayer(name, "Dropout", {x});
}

absl::StatusOr<Model> ModelBuilder::Build() && {
  if (!state_->status.ok()) return state_->status;
  if (state_->graph.outputs.empty()) return Invalid("the model has no output");
  return ModelAccess::ModelOf(std::move(state_->graph));
}

ModelBuilder::Value BuilderAccess::Layer(
    ModelBuilder& net, std::string_view name, const char* op,
    absl::Span<const ModelBuilder::Value> inputs, Attributes attributes) {
  return net.state_->AddLayer(name, op, inputs, std::move(attributes));
}

ModelBuilder::Value BuilderAccess::Weight(ModelBuilder& net,
                                          const std::string& name,
                                          const Shape& shape, float low,
                                          float high) {
  const absl::StatusOr<ModelBuilder::Value> weight =
      net.state_->FindOrAdd(name, {"", shape, low, high});
  return weight.ok() ? *weight
                     : net.state_->Fail(At(Quoted(name), weight.status()));
}

ModelBuilder::Value BuilderAccess::Literal(ModelBuilder& net,
                                           const ConstantPtr& constant) {
  return net.state_->AddValue({"literal", constant}, ValueInfo::Of(constant));
}

}  // namespace strider::model
