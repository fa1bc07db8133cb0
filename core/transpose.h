// Matrix transposition, which every change of layout comes down to.

#ifndef STRIDER_CORE_TRANSPOSE_H_
#define STRIDER_CORE_TRANSPOSE_H_

#include <cstdint>

namespace strider {

// to[c * to_stride + r] = from[r * from_stride + c] for each r < rows and
// c < columns, on elements of 1, 2, 4 or 8 bytes. The two must not overlap.
void Transpose(int64_t element_size, int64_t rows, int64_t columns,
               const void* from, int64_t from_stride, void* to,
               int64_t to_stride);

}  // namespace strider

#endif  // STRIDER_CORE_TRANSPOSE_H_
