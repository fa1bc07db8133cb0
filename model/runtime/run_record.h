// What a run in stages did, for the profiler.

#ifndef STRIDER_MODEL_RUNTIME_RUN_RECORD_H_
#define STRIDER_MODEL_RUNTIME_RUN_RECORD_H_

#include <memory>
#include <vector>

#include "strider/model/runtime/stage_cache.h"

namespace strider::model {

struct RunRecord {
  struct OpenEnded {
    int layer;
    Cost cost;
    std::vector<TensorType> output_types;
  };
  struct Part {
    std::shared_ptr<const Stage> stage;
    std::vector<OpenEnded> open_ended;
  };

  Analysis Resolved() const;  // With the shapes and the cost of every layer.
  void AddCostTo(Cost& sum) const;

  std::vector<Part> parts;
  // Of each stage's steps, and then of its open-ended layers.
  std::vector<double> step_ms;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_RUN_RECORD_H_
