// A tensor that is known before a run, but made only when someone asks.

#ifndef STRIDER_MODEL_GRAPH_CONSTANT_H_
#define STRIDER_MODEL_GRAPH_CONSTANT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/tensor.h"

namespace strider::model {

// In a graph, ByteSize() has accepted the shape.
struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;

  int64_t bytes() const { return shape.num_elements() * SizeOf(dtype); }

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

struct Constant {
  TensorType type;
  // Writes every element of a contiguous tensor of that type.
  std::function<absl::Status(const TensorView&)> fill;
  // Constants with the same one are equal; see recipe.h.
  std::string recipe;

  absl::StatusOr<Tensor> Load() const;
};

using ConstantPtr = std::shared_ptr<const Constant>;

// Without a recipe, it gets one that no other constant has.
ConstantPtr MakeConstant(Constant constant);

// Keeps a copy of a contiguous tensor. If that is small, it is its own recipe.
ConstantPtr ConstantWith(const ConstTensorView& values);

// The same without a copy.
ConstantPtr ConstantOf(Tensor tensor);

template <typename T>
ConstantPtr ConstantWith(const Shape& shape, const std::vector<T>& values) {
  return ConstantWith(ConstTensorView(values.data(), shape));
}

// The value of a float32 constant of one element.
absl::StatusOr<float> ScalarOf(const Constant& constant);

// Reproducible pseudo-random floats, simple enough to make again in NumPy:
// values[i] = low + (high - low) u, where u is the top 24 bits of SplitMix64's
// i-th output as a fraction, and the seed is the 64-bit FNV-1a hash of `name`.
void FillUniform(std::string_view name, float low, float high,
                 absl::Span<float> values);

ConstantPtr UniformConstant(std::string name, const Shape& shape, float low,
                            float high);

}  // namespace strider::model

#endif  // STRIDER_MODEL_GRAPH_CONSTANT_H_
