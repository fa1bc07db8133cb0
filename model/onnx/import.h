// From an ONNX file to a Graph. Functions are inlined, float16 and double
// become float32, and what a subgraph reads from outside becomes its node's
// captures.

#ifndef STRIDER_MODEL_ONNX_IMPORT_H_
#define STRIDER_MODEL_ONNX_IMPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"

namespace strider::model {

// The last whose changes to the operators Strider knows.
inline constexpr int kNewestKnownOpset = 29;

// How much larger than its file a model may be when it is written out.
inline constexpr int64_t kMaxExtraBytes = 128 << 20;

struct Imported {
  Graph graph;
  // Of inputs and outputs whose types Strider lacks. With any, the graph is
  // only good for listing its nodes.
  std::vector<std::string> refusals;
};

absl::StatusOr<Imported> ImportModel(const ModelFile& file);

// The same, with any refusals as the error.
absl::StatusOr<Model> ModelIn(const ModelFile& file);
absl::StatusOr<Model> ModelIn(const HeldFiles& held);

// What is known not to run whatever the shapes, in subgraphs too: each operator
// once, in the form and order of Analysis::unsupported.
std::vector<std::string> MissingOperators(const Graph& graph);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_IMPORT_H_
