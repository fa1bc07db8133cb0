// The double's CUDA runtime. It has no managed memory and no default stream.

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>

#include "strider/core/cuda/kernel.h"
#include "strider/tests/cuda/double/machine.h"

using strider::test::Activity;
using strider::test::Machine;

struct CUevent_st {
  int device;
  cudaStream_t stream = nullptr;
  // Once the stream has reached it. The queue may outlive the event.
  std::shared_ptr<std::optional<float>> time_ms;
};

#define LOCK_MACHINE()               \
  Machine& machine = Machine::Get(); \
  const std::lock_guard lock(machine.mutex)

#define BEGIN_CALL() \
  LOCK_MACHINE();    \
  if (machine.Fails(__func__)) return cudaErrorUnknown

// NOLINTBEGIN(readability-*): the names are CUDA's.

cudaError_t cudaGetDeviceCount(int* count) {
  BEGIN_CALL();
  if (machine.settings.driver_version < 13000) {
    return cudaErrorInsufficientDriver;
  }
  *count = machine.settings.gpus;
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = Machine::Get().settings.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  BEGIN_CALL();
  if (device < 0 || device >= machine.settings.gpus) {
    return cudaErrorInvalidDevice;
  }
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "Double %d",
                device);
  properties->major = machine.settings.compute_major;
  properties->totalGlobalMem = machine.settings.memory_bytes;
  // So few that small tensors already make each thread loop.
  properties->multiProcessorCount = 3;
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                          const void*,
                                                          int threads,
                                                          size_t shared_bytes) {
  BEGIN_CALL();
  if (threads != strider::cuda::kBlockThreads || shared_bytes != 0)
    machine.Violate("the occupancy is not that of a launch");
  *blocks = machine.settings.resident_blocks;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  BEGIN_CALL();
  *device = Machine::current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  BEGIN_CALL();
  if (device < 0 || device >= machine.settings.gpus) {
    return cudaErrorInvalidDevice;
  }
  Machine::current_device = device;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  BEGIN_CALL();
  void* address = machine.Allocate(bytes);
  if (address == nullptr) return cudaErrorMemoryAllocation;
  *memory = address;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  LOCK_MACHINE();
  machine.Free(memory);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  BEGIN_CALL();
  *stream = machine.NewStream();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  LOCK_MACHINE();
  machine.DeleteStream(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  BEGIN_CALL();
  *device = stream->device;
  return cudaSuccess;
}

// The two that wait do so even if they fail, as after a real fault nothing is
// left running.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  LOCK_MACHINE();
  if (!machine.CheckStream(stream)) return cudaErrorInvalidResourceHandle;
  Machine::Drain(*stream);
  return machine.Fails(__func__) ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  LOCK_MACHINE();
  machine.DrainDevice();
  return machine.Fails(__func__) ? cudaErrorIllegalAddress : cudaSuccess;
}

// The host's memory is touched late, as pinned memory is.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  BEGIN_CALL();
  if (!machine.CheckStream(stream)) return cudaErrorInvalidResourceHandle;
  const auto place = [&](const void* address, bool on_host) -> void* {
    if (!on_host) return machine.Resolve(address, bytes, stream->device);
    if (!machine.IsDeviceAddress(address)) return const_cast<void*>(address);
    machine.Violate("a device pointer was given for host memory");
    return nullptr;
  };
  const void* source = place(from, kind == cudaMemcpyHostToDevice);
  void* target = place(to, kind == cudaMemcpyDeviceToHost);
  if (source == nullptr || target == nullptr) return cudaErrorInvalidValue;
  machine.Enqueue(
      stream,
      {.kind = Activity::Kind::kMemcpy, .copy_kind = kind, .bytes = bytes},
      [=] { std::memcpy(target, source, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes,
                            cudaStream_t stream) {
  BEGIN_CALL();
  if (!machine.CheckStream(stream)) return cudaErrorInvalidResourceHandle;
  void* target = machine.Resolve(memory, bytes, stream->device);
  if (target == nullptr) return cudaErrorInvalidValue;
  machine.Enqueue(stream, {.kind = Activity::Kind::kMemset, .bytes = bytes},
                  [=] { std::memset(target, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* entry, dim3 grid, dim3 block,
                             void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  BEGIN_CALL();
  if (!machine.CheckStream(stream)) return cudaErrorInvalidResourceHandle;
  const auto blocks = static_cast<int>(grid.x);
  auto [name, run] =
      strider::test::LaunchOnHost(entry, arguments[0], blocks, stream->device);
  if (name == nullptr || blocks < 1 || grid.y * grid.z != 1 ||
      block.x != strider::cuda::kBlockThreads || block.y * block.z != 1 ||
      shared_bytes != 0) {
    machine.Violate("a launch has an unknown kernel or a bad size");
    return cudaErrorInvalidConfiguration;
  }
  machine.last.blocks = blocks;
  machine.Enqueue(stream, {Activity::Kind::kKernel, name, blocks},
                  std::move(run));
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  BEGIN_CALL();
  machine.Hold("event", 1);
  *event = new CUevent_st{Machine::current_device};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  LOCK_MACHINE();
  machine.Hold("event", -1);
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  BEGIN_CALL();
  if (!machine.CheckStream(stream) || event->device != stream->device) {
    return cudaErrorInvalidResourceHandle;
  }
  event->stream = stream;
  event->time_ms = std::make_shared<std::optional<float>>();
  stream->queue.emplace_back(
      [&machine, time = event->time_ms] { *time = machine.clock_ms; });
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  BEGIN_CALL();
  if (event->stream != nullptr) Machine::Drain(*event->stream);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start,
                                 cudaEvent_t end) {
  BEGIN_CALL();
  if (!start->time_ms || !*start->time_ms || !end->time_ms || !*end->time_ms) {
    machine.Violate("an event was read before it was waited for");
    return cudaErrorNotReady;
  }
  *ms = end->time_ms->value_or(0) - start->time_ms->value_or(0);
  return cudaSuccess;
}

// NOLINTEND(readability-*)
