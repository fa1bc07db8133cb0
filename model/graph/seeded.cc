#include <cstdint>
#include <utility>

#include "strider/model/graph/constant.h"

namespace strider::model {

void FillUniform(std::string_view name, float low, float high,
                 absl::Span<float> values) {
  uint64_t state = 0xCBF29CE484222325;
  for (const unsigned char byte : name) state = (state ^ byte) * 0x100000001B3;
  for (float& value : values) {
    state += 0x9E3779B97F4A7C15;
    uint64_t bits = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    bits ^= bits >> 31;
    value = low + (high - low) * (static_cast<float>(bits >> 40) * 0x1p-24F);
  }
}

ConstantPtr UniformConstant(std::string name, const Shape& shape, float low,
                            float high) {
  return MakeConstant(
      {{DType::kFloat32, shape},
       [name = std::move(name), low, high](const TensorView& to) {
         FillUniform(name, low, high, to.elements<float>());
         return absl::OkStatus();
       }});
}

}  // namespace strider::model
