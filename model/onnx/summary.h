// What an ONNX file says of itself, also where Strider cannot import it.

#ifndef STRIDER_MODEL_ONNX_SUMMARY_H_
#define STRIDER_MODEL_ONNX_SUMMARY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "strider/model/graph/graph.h"
#include "strider/model/onnx/model_file.h"

namespace strider::model {

// An input or an output.
struct Port {
  std::string name;
  std::string type;  // Such as "float16" or "sequence". Empty if not declared.
  std::optional<std::vector<DeclaredAxis>> axes;
};

struct Summary {
  std::optional<int64_t> ir_version;
  std::map<std::string, int64_t> opsets;  // By domain.
  std::string producer;
  std::string producer_version;
  std::map<std::string, std::string> metadata;
  std::vector<Port> inputs;  // Without the weights that old files list there.
  std::vector<Port> outputs;
  // With the nodes of subgraphs, and a function's for each of its calls. If the
  // functions cannot be inlined, theirs count once.
  std::map<std::string, int64_t> operators;
  std::vector<std::string> unknown_operators;  // Those that Strider lacks.
};

std::map<std::string, std::string> MetadataOf(const wire::Message& model);

Summary Summarize(const ModelFile& file);

// Of a model that was built in code, and so has no subgraphs.
Summary Summarize(const Graph& graph);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_SUMMARY_H_
