// A network: its layers, their nested modules, and where to find its weights.
//
// One comes from a ModelBuilder (builder.h) or from LoadOnnx(). profile.h
// counts and times it, and executor.h runs it. Weights are read or generated
// only when something needs their values.

#ifndef STRIDER_MODEL_MODEL_H_
#define STRIDER_MODEL_MODEL_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace strider::model {

struct Graph;

// Immutable, and cheap to copy.
class Model {
 public:
  const std::string& name() const;

  // In the order in which tensors are passed and returned.
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;

 private:
  friend struct ModelAccess;
  explicit Model(std::shared_ptr<const Graph> graph)
      : graph_(std::move(graph)) {}

  std::shared_ptr<const Graph> graph_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_MODEL_H_
