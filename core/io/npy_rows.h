// Reads a .npy file a row at a time, for arrays that need not fit in memory.
// Types are as in npy.h.

#ifndef STRIDER_CORE_IO_NPY_ROWS_H_
#define STRIDER_CORE_IO_NPY_ROWS_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"

namespace strider::internal {

struct NpyType {
  DType dtype;
  Shape shape;
};

absl::StatusOr<NpyType> ReadNpyType(const std::string& path);

// array[row:row + 1]. A file in Fortran order has to be read whole for that.
absl::StatusOr<Tensor> ReadNpyRow(const std::string& path, int64_t row);

}  // namespace strider::internal

#endif  // STRIDER_CORE_IO_NPY_ROWS_H_
