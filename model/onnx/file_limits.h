// Refuses an ONNX file that holds too much, before any of it is parsed: two
// bytes on disk can be hundreds in memory.

#ifndef STRIDER_MODEL_ONNX_FILE_LIMITS_H_
#define STRIDER_MODEL_ONNX_FILE_LIMITS_H_

#include <cstdint>

#include "absl/status/status.h"

namespace strider::model {

// Reads on from where `fd` stands, at the start of a file of `bytes`. Damage is
// no error here: parsing finds it.
absl::Status CheckFileLimits(int fd, int64_t bytes);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_FILE_LIMITS_H_
