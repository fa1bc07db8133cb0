// What one operator keeps for each GPU context that it has run on: its weights
// there, and its plans. Each is freed with the operator or with the context,
// whichever goes first.

#ifndef STRIDER_OPS_CUDA_PER_GPU_H_
#define STRIDER_OPS_CUDA_PER_GPU_H_

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "strider/core/cuda/gpu.h"

namespace strider::cuda {

// Thread-safe, if T is.
template <typename T>
class PerGpu {
 public:
  PerGpu() = default;
  PerGpu(const PerGpu&) = delete;
  PerGpu& operator=(const PerGpu&) = delete;

  ~PerGpu() {
    for (const std::weak_ptr<Shelf>& used : shelves_) {
      if (const std::shared_ptr<Shelf> shelf = used.lock()) {
        const std::lock_guard lock(shelf->mutex);
        shelf->items.erase(this);
      }
    }
  }

  // Made on first use.
  T& On(Gpu& gpu) {
    const std::shared_ptr<Shelf>& shelf = gpu.Shared<ShelfOwner>().shelf;
    const std::scoped_lock lock(shelf->mutex, mutex_);
    const auto [item, is_new] = shelf->items.try_emplace(this);
    if (is_new) {
      std::erase_if(shelves_, [](const auto& used) { return used.expired(); });
      shelves_.push_back(shelf);
    }
    return item->second;
  }

 private:
  struct Shelf {
    std::mutex mutex;
    std::map<const PerGpu*, T> items;
  };
  struct ShelfOwner {
    std::shared_ptr<Shelf> shelf = std::make_shared<Shelf>();
  };

  std::mutex mutex_;
  std::vector<std::weak_ptr<Shelf>> shelves_;
};

}  // namespace strider::cuda

#endif  // STRIDER_OPS_CUDA_PER_GPU_H_
