// Writes NumPy's .npz files, as numpy.savez does.

#ifndef STRIDER_CORE_IO_NPZ_WRITER_H_
#define STRIDER_CORE_IO_NPZ_WRITER_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strider/core/tensor.h"

namespace strider::internal {

struct NamedArray {
  std::string name;
  ConstTensorView values;
  bool as_float16 = false;  // As in npy_float16.h.
};

// The same arrays give the same bytes. On an error, a file already at `path` is
// untouched.
absl::Status WriteNpz(const std::string& path,
                      absl::Span<const NamedArray> arrays);

}  // namespace strider::internal

#endif  // STRIDER_CORE_IO_NPZ_WRITER_H_
