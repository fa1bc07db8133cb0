#include "strider/profiler/thread_log.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

namespace strider::profiler::internal {
namespace {

// Chunks double: a thread that records little takes little, and a busy one gets
// huge pages, without which page faults would be much of a scope's cost.
constexpr size_t kFirstChunkBytes = 1024;

std::atomic<int64_t> budget{0};

// Threads push their logs here, and the session moves them to `known_logs`.
std::atomic<ThreadLog*> new_logs{nullptr};
ThreadLog* known_logs = nullptr;

// Takes as close to `most` bytes as the budget has; 0 if not even `least`.
size_t TakeFromBudget(size_t least, size_t most) {
  int64_t left = budget.load(std::memory_order_relaxed);
  int64_t taken = 0;
  do {
    if (left < static_cast<int64_t>(least)) return 0;
    taken = std::min(left, static_cast<int64_t>(most));
  } while (!budget.compare_exchange_weak(left, left - taken,
                                         std::memory_order_relaxed));
  return taken;
}

std::string ThisThreadsName() {
  std::array<char, 64> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

}  // namespace

ThreadLog::ThreadLog()
    : thread_id_(syscall(SYS_gettid)), thread_name_(ThisThreadsName()) {}

ThreadLog::~ThreadLog() {
  while (head_ != nullptr) Free(std::exchange(head_, head_->next.load()));
}

ThreadLog& ThreadLog::ForThisThread() {
  if (current_ != nullptr) return *current_;
  // A key's destructor runs after those of thread_local objects, which may
  // still open scopes.
  static const pthread_key_t at_thread_exit = [] {
    pthread_key_t key{};
    const int error = pthread_key_create(&key, [](void* log) {
      current_ = nullptr;
      static_cast<ThreadLog*>(log)->thread_ended_.store(true);
    });
    // Without a key, logs are merely never freed.
    return error == 0 ? key : static_cast<pthread_key_t>(-1);
  }();
  auto* log = new ThreadLog;
  if (current_ != nullptr) {  // A replaced operator new has just recorded.
    delete log;
    return *current_;
  }
  pthread_setspecific(at_thread_exit, log);
  log->next_log_ = new_logs.load();
  while (!new_logs.compare_exchange_weak(log->next_log_, log)) {
  }
  current_ = log;
  return *log;
}

ThreadLog* ThreadLog::EnterNew(WindowId window) {
  if (window == 0) return nullptr;
  ThreadLog& log = ForThisThread();
  log.window_ = window;
  log.room_ = 0;  // A chunk holds the records of one window.
  log.next_chunk_bytes_ = kFirstChunkBytes;
  log.full_ = false;
  return &log;
}

bool ThreadLog::GrowOrDrop(size_t payload_bytes) {
  if (!full_ && payload_bytes <= RecordHeader::kMaxPayload) {
    const size_t least = sizeof(Chunk) + RecordBytes(payload_bytes);
    const size_t bytes =
        TakeFromBudget(least, std::max(least, next_chunk_bytes_));
    next_chunk_bytes_ = std::min(2 * next_chunk_bytes_, kHugePage);
    if (bytes != 0 && AddChunk(bytes)) return true;
    // What is kept has no holes: it is all that came before the first drop.
    full_ = true;
  }
  dropped_.fetch_add(1, std::memory_order_relaxed);
  return false;
}

bool ThreadLog::GrowForEnd() {
  const size_t bytes = TakeFromBudget(kFirstChunkBytes, next_chunk_bytes_);
  next_chunk_bytes_ = std::min(2 * next_chunk_bytes_, kHugePage);
  if (bytes == 0) full_ = true;
  return AddChunk(std::max(bytes, kFirstChunkBytes));
}

bool ThreadLog::AddChunk(size_t bytes) {
  // Not a Buffer, which would show in the memory that is being profiled.
  const bool huge = bytes == kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : 64, bytes) != 0) return false;
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  auto* chunk = new (memory) Chunk{.window = window_};
  std::exchange(tail_, chunk)->next.store(chunk, std::memory_order_release);
  used_ = 0;
  room_ = bytes - sizeof(Chunk);
  return true;
}

void ThreadLog::Free(Chunk* chunk) {
  if (chunk != &empty_) std::free(chunk);
}

int64_t ThreadLog::ExchangeBudget(int64_t bytes) {
  return budget.exchange(bytes, std::memory_order_relaxed);
}

void ThreadLog::ForEach(absl::FunctionRef<void(ThreadLog&)> visit) {
  ThreadLog** link = &known_logs;
  while (*link != nullptr) link = &(*link)->next_log_;
  for (ThreadLog* log = new_logs.exchange(nullptr); log != nullptr;) {
    ThreadLog* older = std::exchange(log->next_log_, *link);
    *link = std::exchange(log, older);
  }

  for (link = &known_logs; *link != nullptr;) {
    ThreadLog* log = *link;
    // Read first: a thread may record and end during the visit.
    const bool ended = log->thread_ended_.load();
    visit(*log);
    if (ended) {
      *link = log->next_log_;
      delete log;
    } else {
      link = &log->next_log_;
    }
  }
}

int64_t ThreadLog::Drain(
    WindowId window, absl::FunctionRef<void(std::string_view records)> read) {
  while (true) {
    // In this order, a chunk that has a successor is seen whole.
    Chunk* next = head_->next.load(std::memory_order_acquire);
    const size_t bytes = head_->published.load(std::memory_order_acquire);
    if (head_->window == window && bytes != 0) read({head_->records(), bytes});
    if (next == nullptr) return dropped_.exchange(0, std::memory_order_relaxed);
    Free(std::exchange(head_, next));
  }
}

}  // namespace strider::profiler::internal
