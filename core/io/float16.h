// IEEE 754's half precision, which files hold and no tensor does.

#ifndef STRIDER_CORE_IO_FLOAT16_H_
#define STRIDER_CORE_IO_FLOAT16_H_

#include <bit>
#include <cmath>
#include <cstdint>

namespace strider {

inline float HalfToFloat(uint16_t half) {
  const uint32_t exponent = half >> 10 & 0x1F;
  const uint32_t fraction = half & 0x3FF;
  const uint32_t rebiased = exponent == 0x1F ? 0xFF : exponent + 127 - 15;
  const float magnitude =
      exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                    : std::bit_cast<float>(rebiased << 23 | fraction << 13);
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

// Rounds to the nearest, ties to even, so that 65520 becomes an infinity.
inline uint16_t FloatToHalf(float value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  if (magnitude >= 0x1p16F) return sign | 0x7C00;
  if (magnitude < 0x1p-14F) return sign | std::lrint(magnitude * 0x1p24F);
  // A carry out of the fraction lands in the exponent, where it belongs.
  const uint32_t bits = std::bit_cast<uint32_t>(magnitude) - ((127 - 15) << 23);
  return sign | (bits + 0xFFF + (bits >> 13 & 1)) >> 13;
}

}  // namespace strider

#endif  // STRIDER_CORE_IO_FLOAT16_H_
