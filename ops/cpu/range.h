// Runs of consecutive indices, and ways to make them.

#ifndef STRIDER_OPS_CPU_RANGE_H_
#define STRIDER_OPS_CPU_RANGE_H_

#include <algorithm>
#include <cstdint>

#include "strider/core/arithmetic.h"

namespace strider::internal {

struct Range {
  int64_t begin;
  int64_t size;

  int64_t end() const { return begin + size; }
};

// `total` things in `parts` ranges whose sizes differ by at most one.
struct Split {
  int64_t max_size() const { return CeilDiv(total, parts); }

  Range operator[](int64_t part) const {
    const auto begin = [&](int64_t index) {
      return static_cast<int64_t>(static_cast<__int128_t>(total) * index /
                                  parts);
    };
    return {begin(part), begin(part + 1) - begin(part)};
  }

  // False if every part is a single thing already.
  bool Double() {
    if (parts == total) return false;
    parts = std::min(total, 2 * parts);
    return true;
  }

  int64_t total;
  int64_t parts = 1;
};

// The i in [0, count) for which first + i * step is in [0, limit).
inline Range Inside(int64_t first, int64_t step, int64_t count, int64_t limit) {
  const auto reaching = [&](int64_t position) {
    return std::min(count,
                    CeilDiv(std::max<int64_t>(position - first, 0), step));
  };
  return {reaching(0), reaching(limit) - reaching(0)};
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_RANGE_H_
