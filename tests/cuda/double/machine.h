// A machine with GPUs, for tests on one without. Linking //tests/cuda/double
// replaces the calls of the CUDA runtime, cuDNN and CUPTI that need a driver.
// It is stricter than the real ones, so that mistakes show:
//
// - Device addresses cannot be read from the host, and host addresses, or those
//   outside an allocation, are refused. New memory holds NaN.
// - Work runs only when something waits for its stream.
// - Kernels run from their own source. Convolutions are computed from the real
//   cuDNN's descriptors, with TF32's rounding unless those forbid it.
//
// A broken rule is written to stderr and kept for TakeViolations().

#ifndef STRIDER_TESTS_CUDA_DOUBLE_MACHINE_H_
#define STRIDER_TESTS_CUDA_DOUBLE_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

struct CUstream_st {  // NOLINT(readability-identifier-naming): CUDA's name.
  int device;
  std::deque<std::function<void()>> queue;
};

namespace strider::test {

// What a real machine may or may not have.
struct MachineSettings {
  int gpus = 2;
  int driver_version = 13000;
  int compute_major = 9;
  int64_t memory_bytes = int64_t{8} << 30;

  bool has_int8 = true;
  bool has_planes = true;  // Of floats.
  enum class Fusion {
    kExact,
    kRefused,
    kLosesNan,
    kReadsUnscaledAddend,
    kAddsOnlyTheOutput
  };
  Fusion fusion = Fusion::kExact;
  int convolution_status = 0;  // A cudnnStatus_t for every one of them.
  int resident_blocks = 4;     // On each of three multiprocessors.
};

// A piece of work, as CUPTI would see it.
struct Activity {
  enum class Kind { kKernel, kDriverKernel, kMemcpy, kMemset };

  Kind kind;
  const char* name = nullptr;  // Of a kernel. It lives for ever.
  int blocks = 0;
  int copy_kind = 0;  // A cudaMemcpyKind.
  size_t bytes = 0;
};

class Machine {
 public:
  // By the events' clock, whatever the work.
  static constexpr float kMillisecondsPerActivity = 0.25F;

  static Machine& Get();

  // For tests, while no other thread uses CUDA.

  MachineSettings settings;

  // Of the last kernel of Strider's, and the last convolution.
  struct {
    int blocks;
    bool channels_last;
    int math;  // A cudnnMathType_t.
  } last = {};

  // Makes a call fail, after `calls` more have not; a negative number, none.
  // Those that free something never fail.
  void FailAfter(int64_t calls);
  // The function that has failed since, or none.
  const std::string& failed() const { return failed_; }
  int64_t Calls(const std::string& function) { return calls_[function]; }
  std::vector<std::string> TakeViolations();
  // Such as "2 allocation; 1 stream; ". Empty if nothing is held.
  std::string Held() const;

  // For the doubled functions, which hold the mutex.

  std::recursive_mutex mutex;
  static inline thread_local int current_device = 0;
  float clock_ms = 0;

  // Counts the call, and says whether it is to fail.
  bool Fails(const char* function);
  void Violate(const std::string& rule);
  void Hold(const char* resource, int count) { held_[resource] += count; }

  void* Allocate(size_t bytes);  // Null if the device is full.
  void Free(void* address);
  bool IsDeviceAddress(const void* address) const;
  // Where the bytes really are. Null, and a violation, unless they all lie in
  // one allocation of `device`.
  std::byte* Resolve(const void* address, size_t bytes, int device);

  CUstream_st* NewStream();
  void DeleteStream(CUstream_st* stream);
  // A violation unless the stream exists and is of the current device.
  bool CheckStream(CUstream_st* stream);
  void Enqueue(CUstream_st* stream, const Activity& activity,
               std::function<void()> work);
  static void Drain(CUstream_st& stream);
  void DrainDevice();

 private:
  struct Allocation {
    int device = -1;  // Once freed.
    std::vector<std::byte> bytes;
  };

  Machine() = default;

  int64_t countdown_ = -1;
  std::string failed_;
  std::map<std::string, int64_t> calls_;
  std::vector<std::string> violations_;
  std::map<std::string, int> held_;
  std::vector<Allocation> allocations_;
  std::map<int, int64_t> used_bytes_;
  std::vector<CUstream_st*> streams_;
};

// In cupti.cc: records the call, if CUPTI is on, and returns the work so
// wrapped that it records itself.
std::function<void()> Traced(const Activity& activity, CUstream_st* stream,
                             std::function<void()> work);

// A kernel's launch, with a copy of its arguments.
struct HostLaunch {
  const char* name = nullptr;  // Null if no .cu file has the entry.
  std::function<void()> run;
};

// In kernels.cc.
HostLaunch LaunchOnHost(const void* entry, const void* arguments, int blocks,
                        int device);

}  // namespace strider::test

#endif  // STRIDER_TESTS_CUDA_DOUBLE_MACHINE_H_
