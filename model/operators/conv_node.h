// What float and int8 convolutions read from their nodes alike.

#ifndef STRIDER_MODEL_OPERATORS_CONV_NODE_H_
#define STRIDER_MODEL_OPERATORS_CONV_NODE_H_

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"
#include "strider/ops/conv_options.h"

namespace strider::model {

struct ConvNode {
  ConvOptions options;
  Shape output;
  Cost cost;
};

// Input 0 is the image, and the arguments say which are weights and bias.
absl::StatusOr<ConvNode> ReadConvNode(Call& call, int weight_input,
                                      int bias_input);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_CONV_NODE_H_
