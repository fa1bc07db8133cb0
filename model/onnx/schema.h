// ONNX's schema, compiled into a namespace of Strider's own so that a program
// may also link ONNX itself.

#ifndef STRIDER_MODEL_ONNX_SCHEMA_H_
#define STRIDER_MODEL_ONNX_SCHEMA_H_

#include "model/onnx/schema.pb.h"  // IWYU pragma: export

namespace strider::model {

namespace proto = ::strider_onnx;

}  // namespace strider::model

#endif  // STRIDER_MODEL_ONNX_SCHEMA_H_
