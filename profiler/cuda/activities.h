// CUPTI's records of one window, and their way into a trace. Work on a GPU has
// the correlation id of the call that queued it; that call has a thread and a
// time, and so lies within one innermost span.

#ifndef STRIDER_PROFILER_CUDA_ACTIVITIES_H_
#define STRIDER_PROFILER_CUDA_ACTIVITIES_H_

#include <cupti_activity.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "strider/profiler/trace.h"

namespace strider::profiler::internal {

class Activities {
 public:
  explicit Activities(int64_t max_bytes) : room_(max_bytes) {}

  // In any order. It copies what it needs.
  void Add(const CUpti_Activity& record);
  void AddDropped(int64_t records) { dropped_ += records; }

  // `origin` is CUPTI's time at which the trace's window opened.
  void AddTo(Trace& trace, int64_t origin) const;

 private:
  struct Work {
    GpuSpan span;  // With CUPTI's times, and its name in `names_`.
    int64_t runtime_correlation = 0;  // A copy's second id.
  };

  template <typename Record>
  Work* AddWork(const Record& record, GpuSpan::Kind kind,
                std::string_view name);
  void AddCall(const CUpti_ActivityAPI& call);
  const CUpti_ActivityAPI* CallOf(const Work& work) const;
  bool TakeRoom(int64_t bytes);

  int64_t room_;
  int64_t dropped_ = 0;
  std::vector<Work> work_;
  std::unordered_map<std::string, int32_t> names_;        // Still mangled.
  std::unordered_map<int64_t, CUpti_ActivityAPI> calls_;  // By correlation.
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_CUDA_ACTIVITIES_H_
