// Lets the plans of a model share their loaded and packed weights.

#ifndef STRIDER_MODEL_CPU_WEIGHT_STORE_H_
#define STRIDER_MODEL_CPU_WEIGHT_STORE_H_

#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "strider/core/status_macros.h"

namespace strider::model {

// Thread-safe. It keeps nothing alive: a thing goes with its last user. All of
// its users must have one device.
class WeightStore {
 public:
  // With `rereads`, the model's constants stay readable and only the native
  // backend runs, so operators need not keep a copy of their weights.
  explicit WeightStore(bool rereads = false) : rereads_(rereads) {}

  bool rereads() const { return rereads_; }

  // What has that recipe, which also decides its type. If there is none, `make`
  // gives a StatusOr of it, while others who want it wait.
  template <typename T, typename Make>
  absl::StatusOr<std::shared_ptr<const T>> Get(std::string recipe,
                                               const Make& make) {
    const std::shared_ptr<Slot> slot = SlotFor(std::move(recipe));
    const std::lock_guard lock(slot->mutex);
    if (slot->thing == nullptr) {
      STRIDER_ASSIGN_OR_RETURN(T made, make());
      slot->thing = std::make_shared<const T>(std::move(made));
    }
    return std::shared_ptr<const T>(slot,
                                    static_cast<const T*>(slot->thing.get()));
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const void> thing;
  };

  std::shared_ptr<Slot> SlotFor(std::string recipe);

  const bool rereads_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<Slot>> slots_;
  size_t sweep_at_ = 0;  // The size at which to remove those that have gone.
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_WEIGHT_STORE_H_
