#include "strider/tests/cuda/double/machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace strider::test {
namespace {

// An address is this bit, which no process can map, then the number of the
// allocation, then an offset.
constexpr uintptr_t kDeviceBit = uintptr_t{1} << 62;
constexpr int kOffsetBits = 36;

size_t NumberOf(const void* address) {
  return (reinterpret_cast<uintptr_t>(address) ^ kDeviceBit) >> kOffsetBits;
}

size_t OffsetOf(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % (uintptr_t{1} << kOffsetBits);
}

// So that a test of a whole program, which reads its stderr, sees leaks too.
void ReportLeaks() {
  if (const std::string held = Machine::Get().Held(); !held.empty()) {
    Machine::Get().Violate("still held at exit: " + held);
  }
}

}  // namespace

Machine& Machine::Get() {
  static Machine* const machine = [] {
    std::atexit(ReportLeaks);
    return new Machine;
  }();
  return *machine;
}

void Machine::FailAfter(int64_t calls) {
  countdown_ = calls;
  failed_.clear();
}

std::vector<std::string> Machine::TakeViolations() {
  return std::exchange(violations_, {});
}

std::string Machine::Held() const {
  std::string text;
  for (const auto& [resource, count] : held_) {
    if (count != 0) text += std::to_string(count) + " " + resource + "; ";
  }
  return text;
}

bool Machine::Fails(const char* function) {
  ++calls_[function];
  if (countdown_ < 0) return false;
  if (countdown_-- > 0) return false;
  failed_ = function;
  return true;
}

void Machine::Violate(const std::string& rule) {
  if (!violations_.empty() && violations_.back() == rule) return;
  std::fprintf(stderr, "CUDA double: %s\n", rule.c_str());
  violations_.push_back(rule);
}

void* Machine::Allocate(size_t bytes) {
  int64_t& used = used_bytes_[current_device];
  if (std::cmp_greater(bytes, settings.memory_bytes - used)) return nullptr;
  used += static_cast<int64_t>(bytes);
  Hold("allocation", 1);
  const uintptr_t address = kDeviceBit | allocations_.size() << kOffsetBits;
  allocations_.push_back({current_device, std::vector(bytes, std::byte{0xFF})});
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void Machine::Free(void* address) {
  DrainDevice();
  if (Resolve(address, 1, current_device) == nullptr) return;
  if (OffsetOf(address) != 0) return Violate("freed the middle of a block");
  const Allocation freed = std::exchange(allocations_[NumberOf(address)], {});
  used_bytes_[current_device] -= std::ssize(freed.bytes);
  Hold("allocation", -1);
}

bool Machine::IsDeviceAddress(const void* address) const {
  return NumberOf(address) < allocations_.size();
}

std::byte* Machine::Resolve(const void* address, size_t bytes, int device) {
  if (!IsDeviceAddress(address)) {
    Violate("a host pointer was given for device memory");
    return nullptr;
  }
  Allocation& allocation = allocations_[NumberOf(address)];
  if (allocation.device != device) {
    Violate("memory was freed, or is another device's");
    return nullptr;
  }
  if (OffsetOf(address) + bytes > allocation.bytes.size()) {
    Violate("an access ran past the end of an allocation");
    return nullptr;
  }
  return allocation.bytes.data() + OffsetOf(address);
}

CUstream_st* Machine::NewStream() {
  Hold("stream", 1);
  return streams_.emplace_back(new CUstream_st{current_device});
}

void Machine::DeleteStream(CUstream_st* stream) {
  if (std::erase(streams_, stream) == 0) return Violate("no such stream");
  Drain(*stream);
  Hold("stream", -1);
  delete stream;
}

bool Machine::CheckStream(CUstream_st* stream) {
  if (std::count(streams_.begin(), streams_.end(), stream) == 1 &&
      stream->device == current_device) {
    return true;
  }
  Violate("a stream is not one of the current device's");
  return false;
}

void Machine::Enqueue(CUstream_st* stream, const Activity& activity,
                      std::function<void()> work) {
  stream->queue.push_back(
      Traced(activity, stream, [this, work = std::move(work)] {
        work();
        clock_ms += kMillisecondsPerActivity;
      }));
}

void Machine::Drain(CUstream_st& stream) {
  for (; !stream.queue.empty(); stream.queue.pop_front()) {
    stream.queue.front()();
  }
}

void Machine::DrainDevice() {
  for (CUstream_st* stream : streams_) {
    if (stream->device == current_device) Drain(*stream);
  }
}

}  // namespace strider::test
