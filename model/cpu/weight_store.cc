#include "strider/model/cpu/weight_store.h"

namespace strider::model {

std::shared_ptr<WeightStore::Slot> WeightStore::SlotFor(std::string recipe) {
  const std::lock_guard lock(mutex_);
  if (slots_.size() >= sweep_at_) {
    absl::erase_if(slots_,
                   [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * slots_.size() + 1;
  }
  std::pair entry(std::move(recipe), std::weak_ptr<Slot>());
  std::weak_ptr<Slot>& known = slots_.insert(std::move(entry)).first->second;
  std::shared_ptr<Slot> slot = known.lock();
  if (slot == nullptr) known = slot = std::make_shared<Slot>();
  return slot;
}

}  // namespace strider::model
