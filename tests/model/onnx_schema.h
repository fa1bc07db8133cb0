// ONNX's own classes over protobuf's full runtime, as Debian builds them. Tests
// use them as a writer and a reader that owe nothing to Strider's.

#ifndef STRIDER_TESTS_MODEL_ONNX_SCHEMA_H_
#define STRIDER_TESTS_MODEL_ONNX_SCHEMA_H_

#define ONNX_API
#include "onnx/onnx-ml.pb.h"  // IWYU pragma: export

namespace strider {

namespace proto = ::onnx;

}  // namespace strider

#endif  // STRIDER_TESTS_MODEL_ONNX_SCHEMA_H_
