// Describes a network in code, layer by layer, with seeded weights.
//
//   ModelBuilder net("block");
//   const ModelBuilder::Value input = net.Input("input", {1, 64, 56, 56});
//   {
//     const auto block = net.Module("layer1", "BasicBlock");
//     auto x = net.Conv("conv", input, {.channels = 64, .kernel = {1, 1}});
//     x = net.BatchNorm("bn", x);  // Reported as "layer1.bn".
//     net.Output("output", net.Relu("relu", net.Add("", x, input)));
//   }
//   absl::StatusOr<Model> model = std::move(net).Build();
//
// A layer with an empty name is named after its operator: "layer1.add". Using
// a name again in the same module calls that layer again, with the same
// weights. The first mistake is kept, and Build() returns it.
//
// A weight's values depend only on its dotted name and its shape.

#ifndef STRIDER_MODEL_BUILDER_H_
#define STRIDER_MODEL_BUILDER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/nn/pool.h"

namespace strider::model {

struct ConvLayer {
  int64_t channels = 0;  // Of the output.
  Size2d kernel = {1, 1};
  ConvOptions options;
  bool bias = false;
  // The weights' variance is gain / fan-in. 2 makes up for a ReLU.
  float gain = 2;
};

class ModelBuilder {
 public:
  // A tensor in this builder's network.
  class Value {
   private:
    friend class ModelBuilder;
    int32_t id_ = -1;
  };

  // Layers added while it lives belong to its module.
  class ModuleScope {
   public:
    ModuleScope(const ModuleScope&) = delete;
    ModuleScope& operator=(const ModuleScope&) = delete;
    ~ModuleScope();

   private:
    friend class ModelBuilder;
    ModuleScope(ModelBuilder& builder, int outer)
        : builder_(builder), outer_(outer) {}

    ModelBuilder& builder_;
    int outer_;
  };

  explicit ModelBuilder(std::string_view name);
  ~ModelBuilder();

  // `shape` is the default. The model takes any other that its layers accept.
  Value Input(std::string_view name, const Shape& shape);
  void Output(std::string_view name, Value value);

  [[nodiscard]] ModuleScope Module(std::string_view name,
                                   std::string_view type);

  // For the default input shapes. A scalar's after a mistake.
  Shape ShapeOf(Value value) const;

  Value Conv(std::string_view name, Value x, const ConvLayer& layer);
  Value BatchNorm(std::string_view name, Value x, float epsilon = 1e-5F);
  Value Linear(std::string_view name, Value x, int64_t features);  // Has bias.
  Value Relu(std::string_view name, Value x);
  Value Clip(std::string_view name, Value x, float min, float max);
  Value MaxPool(std::string_view name, Value x, const nn::PoolOptions& pool);
  Value AveragePool(std::string_view name, Value x,
                    const nn::PoolOptions& pool);
  Value AdaptiveAveragePool(std::string_view name, Value x, Size2d size);
  Value Add(std::string_view name, Value a, Value b);
  Value Mul(std::string_view name, Value a, Value b);
  Value Concat(std::string_view name, absl::Span<const Value> parts,
               int64_t axis = 1);
  Value Flatten(std::string_view name, Value x);  // All but the batch axis.
  Value Dropout(std::string_view name, Value x);  // Does nothing in inference.

  absl::StatusOr<Model> Build() &&;

 private:
  friend struct BuilderAccess;
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_BUILDER_H_
