// PyTorch's layers and functions that ModelBuilder lacks, in ONNX's operators.
// None of them fixes the batch size or the image's size.

#ifndef STRIDER_MODEL_ZOO_LAYERS_H_
#define STRIDER_MODEL_ZOO_LAYERS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "strider/model/builder.h"

namespace strider::model::zoo {

using Value = ModelBuilder::Value;

// A negative axis counts from the end. 0 after a mistake, which the builder has
// kept.
int64_t SizeAlong(const ModelBuilder& net, Value x, int axis);

inline int64_t ChannelsOf(const ModelBuilder& net, Value x) {
  return SizeAlong(net, x, 1);
}

// A seeded parameter of the current module.
Value Parameter(ModelBuilder& net, const std::string& name, const Shape& shape,
                float low, float high);

enum class Function {
  kNone,
  kRelu,
  kRelu6,
  kSigmoid,
  kSilu,
  kHardSigmoid,
  kHardSwish,
  kGelu,
};

Value Activate(ModelBuilder& net, const std::string& name, Value x,
               Function function);

// x W' + b along the last axis, by the current module's parameters
// `prefix`weight and `prefix`bias.
Value Affine(ModelBuilder& net, const std::string& prefix, Value x,
             int64_t features);

// A torch.nn.Linear, for inputs of more than two axes.
Value LastAxisLinear(ModelBuilder& net, const std::string& name, Value x,
                     int64_t features);

// Along the last axis. Without a name, its weights are the current module's.
Value LayerNorm(ModelBuilder& net, const std::string& name, Value x);

// From NxTxC to the same, before its output projection.
Value SelfAttention(ModelBuilder& net, Value x, int64_t heads);

Value Permute(ModelBuilder& net, const std::string& name, Value x,
              const std::vector<int64_t>& order);

// A size of 0 keeps the axis's own, and one of -1 takes what is left.
Value Reshape(ModelBuilder& net, Value x, const std::vector<int64_t>& sizes);

Value Narrow(ModelBuilder& net, Value x, int64_t axis, int64_t start,
             int64_t length);

// `x`, whose first axis is 1, for each item in the batch of `like`.
Value RepeatForBatch(ModelBuilder& net, Value x, Value like);

// From NxCxHxW to NxC.
Value MeanOfPixels(ModelBuilder& net, Value x);

// Interleaves the two halves of the channels.
Value ShuffleChannels(ModelBuilder& net, Value x);

}  // namespace strider::model::zoo

#endif  // STRIDER_MODEL_ZOO_LAYERS_H_
