// Where F(4,3) samples its polynomials: 0, these two and their negatives, and
// infinity. Straddling 1 loses fewer bits than the textbook's 1 and 2, and both
// are exact in binary. F(2,3) uses 0, 1, -1 and infinity.

#ifndef STRIDER_OPS_CPU_WINOGRAD_POINTS_H_
#define STRIDER_OPS_CPU_WINOGRAD_POINTS_H_

namespace strider::internal {

inline constexpr float kWinogradA = 0.625F;
inline constexpr float kWinogradB = 1.5F;

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_WINOGRAD_POINTS_H_
