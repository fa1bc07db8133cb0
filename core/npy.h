// NumPy's .npy files, as numpy.save writes them and numpy.load reads them.
//
//   absl::StatusOr<Tensor> input = ReadNpy("input.npy");
//   absl::Status status = WriteNpy("output.npy", output);

#ifndef STRIDER_CORE_NPY_H_
#define STRIDER_CORE_NPY_H_

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/core/tensor.h"

namespace strider {

// Reads the one array in a file or pipe into a contiguous tensor. It may be in
// C or Fortran order and either byte order, with a header of version 1 to 3.
// bool, uint8, int8, int32 and int64 keep their type. float16, float32 and
// float64 become float32, where a value beyond its range becomes an infinity.
absl::StatusOr<Tensor> ReadNpy(const std::string& path);

// Writes `tensor` in its logical order, whatever its layout. On an error, a
// file already at `path` is untouched.
absl::Status WriteNpy(const std::string& path, const ConstTensorView& tensor);

}  // namespace strider

#endif  // STRIDER_CORE_NPY_H_
