// Runs the kernels' own source on the host, a block and a thread at a time.

#include "strider/observers/cuda/kernels.h"

#include <cstring>
#include <map>
#include <typeinfo>

#include "strider/ops/cuda/col2im_kernel.h"
#include "strider/ops/cuda/map_kernel.h"
#include "strider/ops/cuda/pool_kernel.h"
#include "strider/ops/cuda/resize_kernel.h"
#include "strider/ops/cuda/softmax_kernel.h"
#include "strider/quant/cuda/kernels.h"
#include "strider/tests/cuda/double/machine.h"

namespace strider::test {
namespace {

// See core/cuda/kernel.h.
class HostBlock {
 public:
  HostBlock(int index, int count, int device)
      : index_(index), count_(count), device_(device) {}

  int64_t index() const { return index_; }
  int64_t count() const { return count_; }

  template <typename T>
  T Load(const T* address) {
    T value{};
    if (const std::byte* from = Resolve(address)) {
      std::memcpy(&value, from, sizeof(T));
    }
    return value;
  }

  template <typename T>
  void Store(T* address, const T& value) {
    if (std::byte* to = Resolve(address)) std::memcpy(to, &value, sizeof(T));
  }

  template <typename T>
  T& Shared() {
    static_assert(sizeof(T) <= 48 << 10, "more than a block may have");
    shared_.resize(sizeof(T), std::byte{0xFF});
    return *reinterpret_cast<T*>(shared_.data());
  }

  // In changing order, so that a thread that counts on another going first, for
  // want of a barrier, gets a wrong result.
  template <typename Work>
  void EachThread(Work work) {
    const bool backwards = (index_ + phases_++) % 2 == 0;
    in_thread_ = true;
    for (int i = 0; i < cuda::kBlockThreads; ++i) {
      work(backwards ? cuda::kBlockThreads - 1 - i : i);
    }
    in_thread_ = false;
  }

 private:
  template <typename T>
  std::byte* Resolve(const T* address) {
    if (!in_thread_) machine_.Violate("every thread made the same access");
    if (reinterpret_cast<uintptr_t>(address) % alignof(T) != 0) {
      machine_.Violate("a kernel made a misaligned access");
    }
    return machine_.Resolve(address, sizeof(T), device_);
  }

  Machine& machine_ = Machine::Get();
  const int index_;
  const int count_;
  const int device_;
  int phases_ = 0;
  bool in_thread_ = false;
  std::vector<std::byte> shared_;
};

template <typename Kernel>
HostLaunch Launch(const void* arguments, int blocks, int device) {
  static_assert(sizeof(Kernel) <= 4096, "more than a launch may pass");
  // CUPTI gives mangled names too.
  static const auto* const name =
      new std::string(std::string("_Z") + typeid(Kernel).name());
  return {name->c_str(),
          [kernel = *static_cast<const Kernel*>(arguments), blocks, device] {
            for (int index = blocks - 1; index >= 0; --index) {
              HostBlock block(index, blocks, device);
              kernel.Run(block);
            }
          }};
}

// The entries are nvcc's, so each kernel here is also one that it has compiled.
template <typename... Kernels>
auto TableOf() {
  return std::map<const void*, HostLaunch (*)(const void*, int, int)>{
      {cuda::EntryOf<Kernels>(), Launch<Kernels>}...};
}

}  // namespace

HostLaunch LaunchOnHost(const void* entry, const void* arguments, int blocks,
                        int device) {
  static const auto table =
      TableOf<cuda::Col2ImKernel, cuda::MapKernel, cuda::PoolKernel,
              cuda::ResizeKernel, cuda::SoftmaxKernel,
              cuda::StageKernel<int8_t>, cuda::StageKernel<float>,
              cuda::RequantizeKernel, cuda::ScanKernel<1>, cuda::ScanKernel<4>,
              cuda::FoldKernel>();
  const auto row = table.find(entry);
  return row != table.end() ? row->second(arguments, blocks, device)
                            : HostLaunch();
}

}  // namespace strider::test
