#include "strider/profiler/scope.h"

#include <unwind.h>

#include <array>

#include "strider/profiler/clock.h"
#include "strider/profiler/record.h"
#include "strider/profiler/thread_log.h"

namespace strider::profiler {
namespace internal {

std::atomic<uint64_t> open_window{0};

}  // namespace internal
namespace {

using internal::BytesOf;
using internal::RecordKind;
using internal::ThreadLog;

struct CallStack {
  uintptr_t first;  // The frames before this one are the profiler's own.
  size_t depth = 0;
  std::array<uintptr_t, 64> frames;
};

_Unwind_Reason_Code AddFrame(_Unwind_Context* context, void* call_stack) {
  CallStack& stack = *static_cast<CallStack*>(call_stack);
  const uintptr_t address = _Unwind_GetIP(context);
  if (address == 0) return _URC_END_OF_STACK;
  if (address == stack.first) {
    stack.first = 0;
    stack.depth = 0;
  }
  stack.frames[stack.depth++] = address;
  return stack.depth < stack.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Walks the unwind tables, which optimized code has, unlike frame pointers.
// The walk comes first, so that the span does not include it.
[[gnu::noinline]] bool BeginWithStack(ThreadLog& log, RecordKind kind,
                                      uint32_t serial, std::string_view name,
                                      const void* return_address) {
  CallStack stack{.first = reinterpret_cast<uintptr_t>(return_address)};
  _Unwind_Backtrace(AddFrame, &stack);
  if (!log.AppendTimed(kind, serial, name)) return false;
  log.Append(RecordKind::kStack, serial, 0, {},
             BytesOf(stack.frames.data(), stack.depth));
  return true;
}

// Appends to a span, if its window is still open and has the switches `needed`.
void Describe(ThreadLog* log, uint32_t serial, RecordKind kind,
              std::string_view key, std::string_view value,
              internal::WindowId needed = 0) {
  const internal::WindowId window =
      internal::open_window.load(std::memory_order_relaxed);
  if (ThreadLog::IsCurrent(log, window) && (window & needed) == needed) {
    log->Append(kind, serial, static_cast<int64_t>(key.size()), key, value);
  }
}

}  // namespace

// Never inlined, because its return address is where the call stack starts.
[[gnu::noinline]] void Scope::Begin(std::string_view name, Category category) {
  const internal::WindowId window =
      internal::open_window.load(std::memory_order_acquire);
  ThreadLog* log = ThreadLog::Enter(window);
  if (log == nullptr) return;
  const RecordKind kind = internal::BeginKind(category);
  serial_ = log->NextSerial();
  const bool with_stack = (window & internal::kWithStack) != 0 &&
                          category != Category::kWorkerShare;
  if (with_stack ? BeginWithStack(*log, kind, serial_, name,
                                  __builtin_return_address(0))
                 : log->AppendTimed(kind, serial_, name)) {
    log_ = log;
  }
}

void Scope::End() {
  const int64_t now = internal::Ticks();
  if (ThreadLog::IsCurrent(
          log_, internal::open_window.load(std::memory_order_relaxed))) {
    log_->AppendEnd(serial_, now);
  }
}

void Scope::RecordInput(absl::Span<const int64_t> dims, std::string_view type) {
  Describe(log_, serial_, RecordKind::kInput, type,
           BytesOf(dims.data(), dims.size()), internal::kRecordShapes);
}

void Scope::RecordFlops(int64_t flops) {
  Describe(log_, serial_, RecordKind::kFlops, {}, BytesOf(&flops),
           internal::kWithFlops);
}

void Scope::RecordArg(std::string_view key, int64_t value) {
  Describe(log_, serial_, RecordKind::kIntegerArg, key, BytesOf(&value));
}

void Scope::RecordArg(std::string_view key, double value) {
  Describe(log_, serial_, RecordKind::kRealArg, key, BytesOf(&value));
}

void Scope::RecordArg(std::string_view key, std::string_view value) {
  Describe(log_, serial_, RecordKind::kTextArg, key, value);
}

void Scope::RecordArg(std::string_view key, absl::Span<const int64_t> values) {
  Describe(log_, serial_, RecordKind::kListArg, key,
           BytesOf(values.data(), values.size()));
}

}  // namespace strider::profiler
