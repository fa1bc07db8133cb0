// How nodes of quantized models state their scales and zero points.

#ifndef STRIDER_MODEL_OPERATORS_QUANTIZED_H_
#define STRIDER_MODEL_OPERATORS_QUANTIZED_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "strider/model/operators/call.h"
#include "strider/quant/qparams.h"

namespace strider::model {

inline constexpr std::string_view kQuantize = "QuantizeLinear";
inline constexpr std::string_view kDequantize = "DequantizeLinear";

// Of a node of either operator. Any axis is counted from the front.
absl::StatusOr<Quantization> ReadQuantization(Call& call);

}  // namespace strider::model

#endif  // STRIDER_MODEL_OPERATORS_QUANTIZED_H_
