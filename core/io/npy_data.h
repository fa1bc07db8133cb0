// What stands after the header in a .npy file. Types are as in npy.h.

#ifndef STRIDER_CORE_IO_NPY_DATA_H_
#define STRIDER_CORE_IO_NPY_DATA_H_

#include <cstdint>
#include <cstdio>
#include <iosfwd>

#include "absl/status/statusor.h"
#include "strider/core/io/npy_header.h"
#include "strider/core/tensor.h"

namespace strider::npy {

// The array that `header` describes, from where `file` stands.
absl::StatusOr<Tensor> ReadData(std::FILE* file, const Header& header);

// A whole file. With `as_float16`, float32 is rounded to that.
absl::Status Write(std::ostream& out, const ConstTensorView& tensor,
                   bool as_float16);

absl::Status CheckRow(const Shape& shape, int64_t row);

// array[row:row + 1] of a contiguous array, for a row that CheckRow() accepts.
absl::StatusOr<Tensor> RowOf(const Tensor& array, int64_t row);

}  // namespace strider::npy

#endif  // STRIDER_CORE_IO_NPY_DATA_H_
