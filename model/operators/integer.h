// Arithmetic on integers, with which exporters compute shapes.

#ifndef STRIDER_MODEL_OPERATORS_INTEGER_H_
#define STRIDER_MODEL_OPERATORS_INTEGER_H_

#include "absl/status/statusor.h"
#include "strider/model/operators/binding.h"

namespace strider::model {

// The number by which attributes and files name the type.
constexpr int OnnxCode(DType dtype) {
  constexpr int kCodes[] = {1, 2, 3, 6, 7};  // In the order of the enumerators.
  return kCodes[static_cast<int>(dtype)];
}

// On two inputs of the output's element type that broadcast to its shape.
absl::StatusOr<Binding> IntegerArithmetic(nn::BinaryOp op,
                                          const TensorType& output);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_INTEGER_H_
