// Puts a file's nodes in an order in which they can run.

#ifndef STRIDER_MODEL_ONNX_NODE_ORDER_H_
#define STRIDER_MODEL_ONNX_NODE_ORDER_H_

#include "absl/status/status.h"
#include "strider/model/graph/graph.h"

namespace strider::model {

// Keeps the order where it is already valid. Fails on a cycle.
absl::Status SortNodes(Graph& graph);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_NODE_ORDER_H_
