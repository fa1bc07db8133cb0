// How a thread rounds floats, and whether it flushes subnormal ones to zero.

#ifndef STRIDER_CORE_FLOAT_MODE_H_
#define STRIDER_CORE_FLOAT_MODE_H_

#include <cstdint>

namespace strider {

// The control bits of the thread's floating-point unit, without its flags.
using FloatMode = uint32_t;

#if defined(__x86_64__)
inline FloatMode GetFloatMode() {
  FloatMode mode = 0;
  asm volatile("stmxcsr %0" : "=m"(mode));
  return mode & ~0x3fU;
}
inline void SetFloatMode(FloatMode mode) {
  asm volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}
#elif defined(__aarch64__)
inline FloatMode GetFloatMode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return static_cast<FloatMode>(mode);
}
inline void SetFloatMode(FloatMode mode) {
  asm volatile("msr fpcr, %0" : : "r"(uint64_t{mode}) : "memory");
}
#else
inline FloatMode GetFloatMode() { return 0; }
inline void SetFloatMode(FloatMode /*mode*/) {}
#endif

// Gives this thread a mode while it lives.
class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(FloatMode mode) : changed_(mode != before_) {
    if (changed_) SetFloatMode(mode);
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() {
    if (changed_) SetFloatMode(before_);
  }

 private:
  const FloatMode before_ = GetFloatMode();
  const bool changed_;
};

}  // namespace strider

#endif  // STRIDER_CORE_FLOAT_MODE_H_
