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

// For counts that must not wrap round: these two stop at the ends of int64_t.
constexpr int64_t SaturatingProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}
constexpr void AddSaturating(int64_t& sum, int64_t term) {
  if (__builtin_add_overflow(sum, term, &sum)) {
    sum = term > 0 ? INT64_MAX : INT64_MIN;
  }
}

}  // namespace strider

#endif  // STRIDER_CORE_ARITHMETIC_H_
