// Marks a stretch of code for the profiler, on any thread.
//
//   profiler::Scope scope("conv2d", profiler::Category::kOperator);
//   if (scope.recording()) {
//     scope.AddInput(input);
//     scope.AddArg("stride", {2, 2});
//     scope.AddArg("kernel", KernelName(input.shape()));
//     scope.AddFlops(flops);
//   }
//
// While no session records, a scope is one load and a branch, and allocates
// nothing. Every string and list is copied, so it need not outlive the call.

#ifndef STRIDER_PROFILER_SCOPE_H_
#define STRIDER_PROFILER_SCOPE_H_

#if __cplusplus < 202002L
#error "Strider needs C++20: pass --cxxopt=-std=c++20 to the whole build."
#endif

#include <atomic>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "absl/types/span.h"

namespace strider::profiler {

// False under --//profiler:tracing=false, where scopes compile to nothing.
#ifdef STRIDER_NO_TRACING
inline constexpr bool kTracingCompiledIn = false;
#else
inline constexpr bool kTracingCompiledIn = true;
#endif

enum class Category : uint8_t {
  kUserAnnotation,
  kOperator,
  // One thread's part of a parallel job. It has no self time, which stays with
  // the scope that started the job. Context::ParallelFor records these itself.
  kWorkerShare,
};

namespace internal {
class ThreadLog;
// The WindowId that is being recorded, or 0.
extern std::atomic<uint64_t> open_window;
void RecordReportedAllocation(const void* address, int64_t bytes);
}  // namespace internal

// Spans from construction to destruction. Use it on the thread that made it:
// calls from any other are ignored, and leave the span unfinished.
class Scope {
 public:
  // Always inlined, so that a call stack starts at the caller.
  [[nodiscard, gnu::always_inline]] explicit Scope(
      std::string_view name, Category category = Category::kUserAnnotation) {
    if constexpr (kTracingCompiledIn) {
      if (internal::open_window.load(std::memory_order_relaxed) != 0)
          [[unlikely]] {
        Begin(name, category);
      }
    }
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (recording()) [[unlikely]] {
      End();
    }
  }

  // If false, the calls below do nothing: skip the work of their arguments.
  bool recording() const { return kTracingCompiledIn && log_ != nullptr; }

  // The next input's dimensions and element type. Kept under `record_shapes`.
  void AddInput(absl::Span<const int64_t> dims, std::string_view type) {
    if (recording()) RecordInput(dims, type);
  }
  // The same for a Tensor or a view.
  template <typename Tensor>
  void AddInput(const Tensor& tensor) {
    if (recording()) {
      RecordInput(tensor.shape().dims(), DTypeName(tensor.dtype()));
    }
  }

  // Work done by this scope and not by one inside it. Kept under `with_flops`.
  void AddFlops(int64_t flops) {
    if (recording()) RecordFlops(flops);
  }

  // A named value for the trace's `args`. A key that is repeated is replaced.
  void AddArg(std::string_view key, std::integral auto value) {
    if (recording()) RecordArg(key, static_cast<int64_t>(value));
  }
  void AddArg(std::string_view key, double value) {
    if (recording()) RecordArg(key, value);
  }
  void AddArg(std::string_view key, std::string_view value) {
    if (recording()) RecordArg(key, value);
  }
  void AddArg(std::string_view key, absl::Span<const int64_t> values) {
    if (recording()) RecordArg(key, values);
  }
  void AddArg(std::string_view key, std::initializer_list<int64_t> values) {
    AddArg(key, absl::MakeConstSpan(values.begin(), values.size()));
  }

 private:
  void Begin(std::string_view name, Category category);
  void End();
  void RecordInput(absl::Span<const int64_t> dims, std::string_view type);
  void RecordFlops(int64_t flops);
  void RecordArg(std::string_view key, int64_t value);
  void RecordArg(std::string_view key, double value);
  void RecordArg(std::string_view key, std::string_view value);
  void RecordArg(std::string_view key, absl::Span<const int64_t> values);

  internal::ThreadLog* log_ = nullptr;
  uint32_t serial_ = 0;
};

// Tells `profile_memory` of memory from the program's own allocator, with
// negative `bytes` for a free. Call it whether or not a session records, so
// that the totals are right. Strider's tensors and buffers report themselves.
inline void ReportAllocation(const void* address, int64_t bytes) {
  if constexpr (kTracingCompiledIn) {
    internal::RecordReportedAllocation(address, bytes);
  }
}

}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_SCOPE_H_
