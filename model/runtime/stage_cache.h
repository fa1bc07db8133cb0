// The plans of a model, each found by the tensors that it was made for.

#ifndef STRIDER_MODEL_RUNTIME_STAGE_CACHE_H_
#define STRIDER_MODEL_RUNTIME_STAGE_CACHE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/runtime/engine.h"

namespace strider::model {

class StagedEngine;

// It does not change once it is made.
struct Stage {
  // A layer that runs after the engine.
  struct OpenEnded {
    int layer;
    std::vector<std::shared_ptr<const StagedEngine>> subgraphs;
  };

  // It follows `previous`, which is null for the first.
  Stage(const Stage* previous, absl::Span<const ConstTensorView> views);

  bool Suits(const Stage* previous,
             absl::Span<const ConstTensorView> views) const;
  // Makes it suit only runs in which that tensor has these bytes.
  void Require(size_t index, const ConstTensorView& view);

  const uint64_t serial;  // From 1.
  const uint64_t previous_serial;
  const size_t depth;  // How many come before it.
  std::vector<TensorType> types;
  std::vector<Layout> layouts;
  std::map<size_t, std::string> settings;  // The values that decided a size.

  Analysis analysis;  // Empty if nothing will ask for it.
  std::unique_ptr<Engine> engine;
  std::vector<OpenEnded> open_ended;
};

// Thread-safe. At each depth it keeps the stages that were used last.
class StageCache {
 public:
  explicit StageCache(size_t capacity) : capacity_(capacity) {}

  // Null if there is none. Allocates nothing.
  std::shared_ptr<const Stage> Find(const Stage* previous,
                                    absl::Span<const ConstTensorView> views);

  // Returns `stage`, or one like it that another thread has added meanwhile.
  std::shared_ptr<const Stage> Add(const Stage* previous,
                                   absl::Span<const ConstTensorView> views,
                                   std::shared_ptr<const Stage> stage);

 private:
  std::shared_ptr<const Stage> FindLocked(
      const Stage* previous, absl::Span<const ConstTensorView> views);

  const size_t capacity_;
  std::mutex mutex_;
  // By depth, and the latest first.
  std::vector<std::vector<std::shared_ptr<const Stage>>> stages_;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_STAGE_CACHE_H_
