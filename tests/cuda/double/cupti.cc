// The double's CUPTI. It hands over records in CUPTI's own structures, which
// the real cuptiActivityGetNextRecord() then walks.

#include <cuda_runtime_api.h>
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <set>
#include <utility>

#include "strider/tests/cuda/double/machine.h"

namespace strider::test {
namespace {

struct Cupti {
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  bool system_thread_ids = false;
  std::set<CUpti_ActivityKind> enabled;
  uint32_t correlation = 0;
  std::vector<std::string> records;
  std::map<const void*, uint32_t> stream_ids;
};

Cupti& State() {
  static auto* const cupti = new Cupti;
  return *cupti;
}

// On an epoch of its own.
uint64_t Now() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::nanoseconds(now + std::chrono::hours(1000)).count();
}

template <typename Record>
void Keep(const Record& record) {
  if (!State().enabled.contains(record.kind)) return;
  State().records.emplace_back(reinterpret_cast<const char*>(&record),
                               sizeof(record));
}

// Returns the call's correlation id.
uint32_t KeepCall(CUpti_ActivityKind kind, CUpti_CallbackId function) {
  CUpti_ActivityAPI call = {.kind = kind, .cbid = function, .start = Now()};
  call.threadId = State().system_thread_ids ? gettid() : pthread_self();
  call.correlationId = ++State().correlation;
  call.end = Now();
  Keep(call);
  return call.correlationId;
}

uint32_t KeepCall(Activity::Kind kind) {
  if (kind == Activity::Kind::kDriverKernel) {
    return KeepCall(CUPTI_ACTIVITY_KIND_DRIVER,
                    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx);
  }
  return KeepCall(CUPTI_ACTIVITY_KIND_RUNTIME,
                  kind == Activity::Kind::kKernel
                      ? CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000
                  : kind == Activity::Kind::kMemcpy
                      ? CUPTI_RUNTIME_TRACE_CBID_cudaMemcpyAsync_v3020
                      : CUPTI_RUNTIME_TRACE_CBID_cudaMemsetAsync_v3020);
}

struct Place {
  template <typename Record>
  Record Make(CUpti_ActivityKind kind, uint64_t start) const {
    Record record{};
    record.kind = kind;
    record.start = start;
    record.end = Now();
    record.deviceId = device;
    record.streamId = stream;
    record.correlationId = correlation;
    return record;
  }

  uint32_t device;
  uint32_t stream;
  uint32_t correlation;
};

void KeepWork(const Activity& activity, const Place& place, uint64_t start) {
  if (activity.kind == Activity::Kind::kMemcpy) {
    auto copy =
        place.Make<CUpti_ActivityMemcpy6>(CUPTI_ACTIVITY_KIND_MEMCPY, start);
    copy.copyKind = activity.copy_kind == cudaMemcpyHostToDevice
                        ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                    : activity.copy_kind == cudaMemcpyDeviceToHost
                        ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                        : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    copy.bytes = activity.bytes;
    Keep(copy);
  } else if (activity.kind == Activity::Kind::kMemset) {
    auto fill =
        place.Make<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, start);
    fill.bytes = activity.bytes;
    Keep(fill);
  } else {
    auto kernel = place.Make<CUpti_ActivityKernel10>(
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, start);
    kernel.name = activity.name;
    kernel.gridX = activity.blocks;
    kernel.blockX = 256;
    kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
    Keep(kernel);
  }
}

// In small buffers and latest first, since CUPTI promises no order.
void Flush() {
  constexpr int kRecordsPerBuffer = 7;
  std::vector<std::string>& records = State().records;
  while (!records.empty()) {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    size_t max_records = 0;
    State().request(&buffer, &size, &max_records);
    size_t used = 0;
    for (int i = 0; i < kRecordsPerBuffer && !records.empty(); ++i) {
      used += records.back().copy(reinterpret_cast<char*>(buffer + used),
                                  size - used);
      records.pop_back();
    }
    State().complete(nullptr, 0, buffer, size, used);
  }
}

}  // namespace

std::function<void()> Traced(const Activity& activity, CUstream_st* stream,
                             std::function<void()> work) {
  if (State().enabled.empty()) return work;
  std::map<const void*, uint32_t>& ids = State().stream_ids;
  const Place place = {static_cast<uint32_t>(stream->device),
                       ids.try_emplace(stream, 7 + ids.size()).first->second,
                       KeepCall(activity.kind)};
  return [activity, place, work = std::move(work)] {
    const uint64_t start = Now();
    work();
    KeepWork(activity, place, start);
  };
}

}  // namespace strider::test

using strider::test::Machine;
using strider::test::State;

#define BEGIN_CALL()                         \
  Machine& machine = Machine::Get();         \
  const std::lock_guard lock(machine.mutex); \
  if (machine.Fails(__func__)) return CUPTI_ERROR_UNKNOWN

// NOLINTBEGIN(readability-*): the names are CUPTI's.

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  BEGIN_CALL();
  State().system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  BEGIN_CALL();
  *time = strider::test::Now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(
    CUpti_BuffersCallbackRequestFunc request,
    CUpti_BuffersCallbackCompleteFunc complete) {
  BEGIN_CALL();
  State().request = request;
  State().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  BEGIN_CALL();
  if (State().enabled.insert(kind).second) machine.Hold("activity kind", 1);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  Machine& machine = Machine::Get();
  const std::lock_guard lock(machine.mutex);
  if (State().enabled.erase(kind) == 1) machine.Hold("activity kind", -1);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  Machine& machine = Machine::Get();
  const std::lock_guard lock(machine.mutex);
  if (State().request == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  strider::test::Flush();
  return machine.Fails(__func__) ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t,
                                              size_t* dropped) {
  BEGIN_CALL();
  *dropped = 0;
  return CUPTI_SUCCESS;
}

// NOLINTEND(readability-*)
