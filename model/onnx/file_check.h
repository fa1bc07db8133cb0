// Refuses an ONNX file that is damaged or holds too much, before memory is
// taken for any of it: two bytes on disk can be hundreds in memory.

#ifndef STRIDER_MODEL_ONNX_FILE_CHECK_H_
#define STRIDER_MODEL_ONNX_FILE_CHECK_H_

#include <string_view>

#include "absl/status/status.h"

namespace strider::model {

absl::Status CheckFile(std::string_view bytes);

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_FILE_CHECK_H_
