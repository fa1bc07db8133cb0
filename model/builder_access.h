// What the built-in models need of a ModelBuilder beyond its public layers: any
// operator of one output, and constants to give it.

#ifndef STRIDER_MODEL_BUILDER_ACCESS_H_
#define STRIDER_MODEL_BUILDER_ACCESS_H_

#include <cmath>
#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "strider/model/builder.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

// Seeded biases lie within plus or minus this.
inline constexpr float kBiasBound = 0.1F;

// Of the uniform distribution whose variance is gain / fan_in.
inline float WeightBound(float gain, double fan_in) {
  return static_cast<float>(std::sqrt(3.0 * gain / fan_in));
}

struct BuilderAccess {
  // One of ONNX's operators, as the newest opset has it.
  static ModelBuilder::Value Layer(ModelBuilder& net, std::string_view name,
                                   const char* op,
                                   absl::Span<const ModelBuilder::Value> inputs,
                                   Attributes attributes = {});

  // A seeded parameter of the current module.
  static ModelBuilder::Value Weight(ModelBuilder& net, const std::string& name,
                                    const Shape& shape, float low, float high);

  static ModelBuilder::Value Literal(ModelBuilder& net,
                                     const ConstantPtr& constant);
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_BUILDER_ACCESS_H_
