// Integer helpers for sizes. `value` is never negative, the other is positive.

#ifndef STRIDER_CORE_ARITHMETIC_H_
#define STRIDER_CORE_ARITHMETIC_H_

#include <cstdint>

namespace strider {

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}

}  // namespace strider

#endif  // STRIDER_CORE_ARITHMETIC_H_
