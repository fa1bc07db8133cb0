// How 8-bit integers stand for reals: real = scale * (integer - zero_point).
//
// PyTorch's quint8 and qint8 are DType::kUInt8 and DType::kInt8 with these
// beside them. A symmetric scheme is one whose zero point is the middle of the
// range; it needs no type of its own.

#ifndef STRIDER_QUANT_QPARAMS_H_
#define STRIDER_QUANT_QPARAMS_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace strider {

struct QParams {
  float scale = 1;         // Positive and finite.
  int32_t zero_point = 0;  // Within the range of the integer type.

  friend bool operator==(const QParams&, const QParams&) = default;
};

// The parameters of a whole tensor: one pair, or one for each channel.
struct Quantization {
  static Quantization PerTensor(QParams params) { return {{params}, {}}; }
  static Quantization PerChannel(std::vector<QParams> params, int axis = 0) {
    return {std::move(params), axis};
  }

  std::vector<QParams> params;
  // The logical axis of the channels; a negative one counts from the last.
  std::optional<int> axis;

  friend bool operator==(const Quantization&, const Quantization&) = default;
};

}  // namespace strider

#endif  // STRIDER_QUANT_QPARAMS_H_
