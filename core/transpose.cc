#include "strider/core/transpose.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

namespace strider {
namespace {

// Works on squares of 16-byte rows, which every processor's baseline has.
template <typename T>
class Transposer {
 public:
  static void Run(int64_t rows, int64_t columns, const void* from,
                  int64_t from_stride, void* to, int64_t to_stride) {
    const auto* source = static_cast<const std::byte*>(from);
    auto* target = static_cast<std::byte*>(to);
    from_stride *= kSize;
    to_stride *= kSize;
    // The planes of an RGB image.
    if (rows == 3)
      return Thin<3>(columns, source, from_stride, target, to_stride);
    if (rows < kSide || columns < kSide) {
      for (int64_t r = 0; r < rows; ++r) {
        for (int64_t c = 0; c < columns; ++c) {
          std::memcpy(target + c * to_stride + r * kSize,
                      source + r * from_stride + c * kSize, kSize);
        }
      }
      return;
    }
    // A band is a cache line of each target row. The last square of each
    // direction overlaps its neighbour instead of leaving a scalar edge.
    for (int64_t band = 0; band < rows; band += 4 * kSide) {
      const int64_t band_end = std::min(rows, band + 4 * kSide);
      for (int64_t column = 0; column < columns; column += kSide) {
        const int64_t c = std::min(column, columns - kSide);
        for (int64_t row = band; row < band_end; row += kSide) {
          const int64_t r = std::min(row, rows - kSide);
          Square(source + r * from_stride + c * kSize, from_stride,
                 target + c * to_stride + r * kSize, to_stride);
        }
      }
    }
  }

 private:
  static constexpr int64_t kSize = sizeof(T);
  static constexpr int64_t kSide = 16 / kSize;
  // NOLINTNEXTLINE(modernize-use-using): gcc drops the attribute from `using`.
  typedef T Row __attribute__((vector_size(16)));

  template <int kRows>
  static void Thin(int64_t columns, const std::byte* from, int64_t from_stride,
                   std::byte* to, int64_t to_stride) {
    for (int64_t c = 0; c < columns; ++c) {
      for (int r = 0; r < kRows; ++r) {
        std::memcpy(to + c * to_stride + r * kSize,
                    from + r * from_stride + c * kSize, kSize);
      }
    }
  }

  template <int kFirst, size_t... kLane>
  static Row Interleave(Row a, Row b, std::index_sequence<kLane...>) {
    return __builtin_shufflevector(a, b,
                                   (kFirst + kLane / 2 + kLane % 2 * kSide)...);
  }

  // Interleaving the two halves of the rows log2(side) times transposes them.
  static void Square(const std::byte* from, int64_t from_stride, std::byte* to,
                     int64_t to_stride) {
    constexpr auto kLanes = std::make_index_sequence<kSide>();
    Row rows[kSide];
    for (int i = 0; i < kSide; ++i) {
      std::memcpy(&rows[i], from + i * from_stride, sizeof(Row));
    }
    for (int done = 1; done < kSide; done *= 2) {
      Row next[kSide];
      for (int64_t i = 0; i < kSide / 2; ++i) {
        next[2 * i] = Interleave<0>(rows[i], rows[i + kSide / 2], kLanes);
        next[2 * i + 1] =
            Interleave<kSide / 2>(rows[i], rows[i + kSide / 2], kLanes);
      }
      for (int i = 0; i < kSide; ++i) rows[i] = next[i];
    }
    for (int i = 0; i < kSide; ++i) {
      std::memcpy(to + i * to_stride, &rows[i], sizeof(Row));
    }
  }
};

}  // namespace

void Transpose(int64_t element_size, int64_t rows, int64_t columns,
               const void* from, int64_t from_stride, void* to,
               int64_t to_stride) {
  const auto run = element_size == 1   ? Transposer<uint8_t>::Run
                   : element_size == 2 ? Transposer<uint16_t>::Run
                   : element_size == 4 ? Transposer<uint32_t>::Run
                                       : Transposer<uint64_t>::Run;
  run(rows, columns, from, from_stride, to, to_stride);
}

}  // namespace strider
