// Reproducible pseudo-random floats, simple enough to make again in NumPy.

#ifndef STRIDER_MODEL_GRAPH_SEEDED_H_
#define STRIDER_MODEL_GRAPH_SEEDED_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "strider/model/graph/constant.h"

namespace strider::model {

// values[i] = low + (high - low) u, where u is the top 24 bits of SplitMix64's
// i-th output as a fraction, and the seed is the 64-bit FNV-1a hash of `name`.
void FillUniform(std::string_view name, float low, float high,
                 absl::Span<float> values);

ConstantPtr UniformConstant(std::string name, const Shape& shape, float low,
                            float high);

}  // namespace strider::model

#endif  // STRIDER_MODEL_GRAPH_SEEDED_H_
