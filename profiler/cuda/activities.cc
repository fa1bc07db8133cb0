#include "strider/profiler/cuda/activities.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

namespace strider::profiler::internal {
namespace {

// PyTorch's names, which trace viewers look for.
const char* CopyName(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
      return "Memcpy HtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
      return "Memcpy DtoH";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
      return "Memcpy DtoD";
    default:
      return "Memcpy";
  }
}

std::string Demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  char* text = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
  std::string demangled = text != nullptr ? text : name;
  std::free(text);
  return demangled;
}

// Without the version, as in "cudaLaunchKernel_v7000".
std::string CallName(const CUpti_ActivityAPI& call) {
  const char* name = nullptr;
  if (cuptiGetCallbackName(call.kind == CUPTI_ACTIVITY_KIND_RUNTIME
                               ? CUPTI_CB_DOMAIN_RUNTIME_API
                               : CUPTI_CB_DOMAIN_DRIVER_API,
                           call.cbid, &name) != CUPTI_SUCCESS) {
    return "CUDA call";
  }
  const std::string_view whole = name;
  return std::string(whole.substr(0, whole.find('_')));
}

// Adds the thread if it opened no scope.
int32_t ThreadIndex(Trace& trace, int64_t id) {
  for (int32_t i = 0; i < std::ssize(trace.threads); ++i) {
    if (trace.threads[i].id == id) return i;
  }
  trace.threads.push_back({id, "CUDA caller"});
  return static_cast<int32_t>(trace.threads.size() - 1);
}

int32_t InnermostSpan(const Trace& trace, int32_t thread, int64_t time_ns) {
  const auto later = std::partition_point(
      trace.spans.begin(), trace.spans.end(), [&](const Span& span) {
        return std::tie(span.thread, span.begin_ns) <=
               std::tie(thread, time_ns);
      });
  auto index = static_cast<int32_t>(later - trace.spans.begin() - 1);
  if (index < 0 || trace.spans[index].thread != thread) return kNone;
  while (index != kNone && trace.spans[index].end_ns < time_ns) {
    index = trace.spans[index].parent;
  }
  return index;
}

}  // namespace

bool Activities::TakeRoom(int64_t bytes) {
  if (bytes > room_) {
    ++dropped_;
    return false;
  }
  room_ -= bytes;
  return true;
}

template <typename Record>
Activities::Work* Activities::AddWork(const Record& record, GpuSpan::Kind kind,
                                      std::string_view name) {
  // CUPTI has no times for work that is unfinished, or that it lacked room for.
  if (record.start == 0 || record.end < record.start) {
    ++dropped_;
    return nullptr;
  }
  if (!TakeRoom(sizeof(Work))) return nullptr;
  const auto next_name = static_cast<int32_t>(names_.size());
  return &work_.emplace_back(Work{
      {.begin_ns = static_cast<int64_t>(record.start),
       .end_ns = static_cast<int64_t>(record.end),
       .kind = kind,
       .name = names_.try_emplace(std::string(name), next_name).first->second,
       .device = static_cast<int32_t>(record.deviceId),
       .stream = record.streamId,
       .correlation = record.correlationId}});
}

void Activities::Add(const CUpti_Activity& record) {
  using Kind = GpuSpan::Kind;
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel =
        reinterpret_cast<const CUpti_ActivityKernel10&>(record);
    if (Work* work = AddWork(kernel, Kind::kKernel,
                             kernel.name != nullptr ? kernel.name : "kernel")) {
      work->span.grid = {kernel.gridX, kernel.gridY, kernel.gridZ};
      work->span.block = {kernel.blockX, kernel.blockY, kernel.blockZ};
    }
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy6&>(record);
    if (Work* work = AddWork(copy, Kind::kMemcpy, CopyName(copy.copyKind))) {
      work->span.bytes = static_cast<int64_t>(copy.bytes);
      work->runtime_correlation = copy.runtimeCorrelationId;
    }
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto& fill = reinterpret_cast<const CUpti_ActivityMemset4&>(record);
    if (Work* work = AddWork(fill, Kind::kMemset, "Memset")) {
      work->span.bytes = static_cast<int64_t>(fill.bytes);
    }
  } else if (record.kind == CUPTI_ACTIVITY_KIND_RUNTIME ||
             record.kind == CUPTI_ACTIVITY_KIND_DRIVER) {
    AddCall(reinterpret_cast<const CUpti_ActivityAPI&>(record));
  }
}

void Activities::AddCall(const CUpti_ActivityAPI& call) {
  if (!TakeRoom(sizeof(call))) return;
  // A runtime call and the driver call inside it may share an id.
  const auto [known, is_new] = calls_.try_emplace(call.correlationId, call);
  if (call.kind == CUPTI_ACTIVITY_KIND_RUNTIME) known->second = call;
}

const CUpti_ActivityAPI* Activities::CallOf(const Work& work) const {
  for (const int64_t id : {work.runtime_correlation, work.span.correlation}) {
    const auto call = calls_.find(id);
    if (id != 0 && call != calls_.end()) return &call->second;
  }
  return nullptr;
}

void Activities::AddTo(Trace& trace, int64_t origin) const {
  trace.dropped_events += dropped_;
  const auto first_name = static_cast<int32_t>(trace.names.size());
  trace.names.resize(first_name + names_.size());
  for (const auto& [name, index] : names_) {
    trace.names[first_name + index] = Demangled(name);
  }
  std::unordered_map<std::string, int32_t> call_names;
  // A GPU's clock is matched to the CPU's only to within microseconds.
  const auto place = [&](auto time) {
    return std::clamp<int64_t>(static_cast<int64_t>(time) - origin, 0,
                               trace.duration_ns);
  };
  for (const Work& work : work_) {
    GpuSpan& span = trace.gpu_spans.emplace_back(work.span);
    span.name += first_name;
    span.begin_ns = place(span.begin_ns);
    span.end_ns = place(span.end_ns);
    const CUpti_ActivityAPI* call = CallOf(work);
    if (call == nullptr) continue;
    const auto [name, is_new] = call_names.try_emplace(
        CallName(*call), static_cast<int32_t>(trace.names.size()));
    if (is_new) trace.names.push_back(name->first);
    GpuSpan::Launch& launch = span.launch;
    launch = {.begin_ns = place(call->start),
              .end_ns = place(call->end),
              .name = name->second,
              .thread = ThreadIndex(trace, call->threadId)};
    launch.span = InnermostSpan(trace, launch.thread,
                                (launch.begin_ns + launch.end_ns) / 2);
  }
  std::sort(trace.gpu_spans.begin(), trace.gpu_spans.end(),
            [](const GpuSpan& a, const GpuSpan& b) {
              return std::tie(a.device, a.stream, a.begin_ns) <
                     std::tie(b.device, b.stream, b.begin_ns);
            });
}

}  // namespace strider::profiler::internal
