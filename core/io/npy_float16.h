// Writes .npy files of float16, for models whose outputs have that type.

#ifndef STRIDER_CORE_IO_NPY_FLOAT16_H_
#define STRIDER_CORE_IO_NPY_FLOAT16_H_

#include <string>

#include "absl/status/status.h"
#include "strider/core/tensor.h"

namespace strider::internal {

// As WriteNpy(), but float32 is rounded to the nearest float16, ties to even.
absl::Status WriteNpyAsFloat16(const std::string& path,
                               const ConstTensorView& tensor);

}  // namespace strider::internal

#endif  // STRIDER_CORE_IO_NPY_FLOAT16_H_
