// What a context holds for its backend: the device's memory and queue of work,
// and the objects that operators keep between runs. This class is the CPU's.

#ifndef STRIDER_CORE_BACKEND_STATE_H_
#define STRIDER_CORE_BACKEND_STATE_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/device.h"
#include "strider/core/memory.h"
#include "strider/core/timer.h"

namespace strider::internal {

class BackendState {
 public:
  static absl::StatusOr<std::unique_ptr<BackendState>> Create(
      const ContextOptions& options);

  virtual ~BackendState() = default;

  virtual Device device() const { return Device::Cpu(); }
  // A GPU's model, and empty for the CPU.
  virtual std::string device_name() const { return ""; }
  virtual absl::StatusOr<Buffer> Allocate(int64_t bytes);
  // Each end is on the CPU or on device(). See Context::Copy().
  virtual absl::Status Copy(const void* from, Device from_device, void* to,
                            Device to_device, int64_t bytes);
  virtual absl::Status Synchronize() { return absl::OkStatus(); }
  // Use it only while the context lives.
  virtual std::unique_ptr<Timer> NewTimer();

  // The context's one T, made on first use. Thread-safe, if T is.
  template <typename T>
  T& Shared() {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& object = objects_[typeid(T)];
    if (object == nullptr) object = std::make_shared<T>();
    return *static_cast<T*>(object.get());
  }

 protected:
  // For a subclass to call before it frees what the objects use.
  void DestroyShared() { objects_.clear(); }

 private:
  std::mutex mutex_;
  std::unordered_map<std::type_index, std::shared_ptr<void>> objects_;
};

}  // namespace strider::internal

#endif  // STRIDER_CORE_BACKEND_STATE_H_
