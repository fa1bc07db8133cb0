// What stands before the data in a .npy file.

#ifndef STRIDER_CORE_IO_NPY_HEADER_H_
#define STRIDER_CORE_IO_NPY_HEADER_H_

#include <cstdint>
#include <cstdio>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "strider/core/dtype.h"
#include "strider/core/shape.h"

namespace strider::npy {

struct StoredType {
  absl::string_view code;  // NumPy's, such as "f8".
  int64_t size;
  DType dtype;  // What it is read as.
};

inline constexpr StoredType kFloat16 = {"f2", 2, DType::kFloat32};

// The one that holds a tensor's elements as they are.
StoredType StoredTypeOf(DType dtype);

struct Header {
  StoredType type;
  bool big_endian;
  bool fortran_order;
  Shape shape;
};

// Leaves `file` at the data. A regular file must be long enough for the shape,
// so that a false one is refused before memory is allocated for it.
absl::StatusOr<Header> ReadHeader(std::FILE* file);

// Of version 1, padded so that the data starts on a multiple of 64 bytes.
absl::StatusOr<std::string> FormatHeader(const StoredType& type,
                                         const Shape& shape);

// Fails unless all the bytes are there.
absl::Status Read(std::FILE* file, void* to, size_t bytes);

}  // namespace strider::npy

#endif  // STRIDER_CORE_IO_NPY_HEADER_H_
