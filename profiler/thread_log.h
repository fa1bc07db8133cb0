// One thread's records: a queue of chunks that the thread appends to and the
// session drains. Neither waits for the other. The writer publishes each record
// with a release store, and the reader frees every chunk but the last, which is
// the only one that the writer touches.

#ifndef STRIDER_PROFILER_THREAD_LOG_H_
#define STRIDER_PROFILER_THREAD_LOG_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "strider/profiler/clock.h"
#include "strider/profiler/record.h"

namespace strider::profiler::internal {

inline constexpr size_t kHugePage = size_t{2} << 20;

class ThreadLog {
 public:
  // For the recording thread.

  // This thread's log, made if need be. It outlives the thread.
  static ThreadLog& ForThisThread();

  // The same, ready for the records of `window`. Null if that is 0.
  static ThreadLog* Enter(WindowId window) {
    if (current_ != nullptr && current_->window_ == window && window != 0)
        [[likely]] {
      return current_;
    }
    return EnterNew(window);
  }

  // Whether `log`, which may be gone, is this thread's and is on `window`.
  static bool IsCurrent(const ThreadLog* log, WindowId window) {
    return log == current_ && log->window_ == window;
  }

  uint32_t NextSerial() { return ++serial_; }

  // Once the budget is spent, these two count the record as dropped. The first
  // reads the clock last, so that a span does not include its own recording.
  bool AppendTimed(RecordKind kind, uint32_t serial, std::string_view payload) {
    if (!MakeRoom(payload.size())) return false;
    Copy(payload, 0);
    Publish(kind, serial, Ticks(), payload.size());
    return true;
  }
  void Append(RecordKind kind, uint32_t serial, int64_t number,
              std::string_view key, std::string_view value) {
    if (!MakeRoom(key.size() + value.size())) return;
    Copy(key, 0);
    Copy(value, key.size());
    Publish(kind, serial, number, key.size() + value.size());
  }

  // Goes over the budget if it must, so that a span that began has an end.
  void AppendEnd(uint32_t serial, int64_t ticks) {
    if (RecordBytes(0) <= room_ || GrowForEnd()) {
      Publish(RecordKind::kEnd, serial, ticks, 0);
    }
  }

  // For the session, of which there is one at a time.

  // Sets the bytes that all threads together may still take, and returns what
  // was left before.
  static int64_t ExchangeBudget(int64_t bytes);

  // Visits each log, oldest first, and then frees it if its thread had ended.
  static void ForEach(absl::FunctionRef<void(ThreadLog&)> visit);

  // Hands over the records of `window`, a chunk at a time, and discards all
  // others. Returns how many were dropped since the last call.
  int64_t Drain(WindowId window,
                absl::FunctionRef<void(std::string_view records)> read);

  int64_t thread_id() const { return thread_id_; }
  const std::string& thread_name() const { return thread_name_; }

 private:
  // The records follow it in memory.
  struct Chunk {
    char* records() { return reinterpret_cast<char*>(this + 1); }

    WindowId window = 0;
    std::atomic<size_t> published{0};
    std::atomic<Chunk*> next{nullptr};
  };

  ThreadLog();
  ~ThreadLog();

  static ThreadLog* EnterNew(WindowId window);

  bool MakeRoom(size_t payload_bytes) {
    return (!full_ && RecordBytes(payload_bytes) <= room_) ||
           GrowOrDrop(payload_bytes);
  }
  bool GrowOrDrop(size_t payload_bytes);
  bool GrowForEnd();
  bool AddChunk(size_t bytes);
  void Free(Chunk* chunk);

  void Copy(std::string_view bytes, size_t offset) {
    bytes.copy(tail_->records() + used_ + sizeof(RecordHeader) + offset,
               bytes.size());
  }
  void Publish(RecordKind kind, uint32_t serial, int64_t number,
               size_t payload_bytes) {
    new (tail_->records() + used_) RecordHeader{
        kind, static_cast<uint32_t>(payload_bytes), serial, number};
    used_ += RecordBytes(payload_bytes);
    room_ -= RecordBytes(payload_bytes);
    tail_->published.store(used_, std::memory_order_release);
  }

  static inline constinit thread_local ThreadLog* current_ = nullptr;

  // The writer's.
  WindowId window_ = 0;
  Chunk* tail_ = &empty_;
  size_t used_ = 0;
  size_t room_ = 0;
  size_t next_chunk_bytes_ = 0;
  uint32_t serial_ = 0;
  bool full_ = false;

  // Shared.
  Chunk empty_;
  std::atomic<int64_t> dropped_{0};
  std::atomic<bool> thread_ended_{false};
  const int64_t thread_id_;
  const std::string thread_name_;

  // The reader's.
  Chunk* head_ = &empty_;
  ThreadLog* next_log_ = nullptr;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_THREAD_LOG_H_
