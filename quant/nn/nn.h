// The operators besides convolution that keep a model in uint8 or int8.
//
// Each gives the same bits on every instruction set, allocates nothing once its
// context is warm, and has written nothing if it fails. Inputs and outputs may
// each have either type, but share one layout. docs/quantized-models.md gives
// the arithmetic.

#ifndef STRIDER_QUANT_NN_NN_H_
#define STRIDER_QUANT_NN_NN_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/nn/pool.h"
#include "strider/ops/nn/resize.h"
#include "strider/quant/qparams.h"
#include "strider/quant/quantized_conv2d.h"

namespace strider::int8 {

// The integer that stands for `real`, as QuantizeLinear() would choose it.
int32_t Nearest(float real, DType dtype, const QParams& params);

// These three give exactly what dequantizing, working in float32, clamping and
// QuantizeLinear() would. The output may be an input.
absl::Status Add(Context& context, const QuantizedInput& a,
                 const QuantizedInput& b, const QuantizedOutput& output,
                 const Activation& clamp = {});
// `b` may also be {N, C, 1, 1} for a channels-last `a`, as a gate is.
absl::Status Multiply(Context& context, const QuantizedInput& a,
                      const QuantizedInput& b, const QuantizedOutput& output,
                      const Activation& clamp = {});
absl::Status Requantize(Context& context, const QuantizedInput& input,
                        const QuantizedOutput& output,
                        const Activation& clamp = {});

// Any function of one byte, as its result for each. The output may be the
// input.
using Table = std::array<uint8_t, 256>;
absl::Status LookUp(Context& context, const Table& table,
                    const ConstTensorView& input, const TensorView& output);

// The output has the input's type, and so its scale. A window that holds only
// padding gives the type's least value.
absl::Status MaxPool(Context& context, const nn::PoolOptions& options,
                     const ConstTensorView& input, const TensorView& output);

// The sum is exact, and rounded once.
inline constexpr int64_t kMaxAveraged = int64_t{1} << 23;  // In one window.
absl::Status AveragePool(Context& context, const nn::PoolOptions& options,
                         const QuantizedInput& input,
                         const QuantizedOutput& output);

// Within one step of dequantizing, resizing and QuantizeLinear(). Here the two
// layouts may differ. Nearest only moves bytes if the types and parameters
// agree.
absl::Status Resize(Context& context, const nn::Resize& resize,
                    const QuantizedInput& input, const QuantizedOutput& output);

// x w^T + bias from exact sums, in float32: for a network's last layer, whose
// results would only suffer from rounding. Move-only.
class Linear {
 public:
  // The most inputs whose products cannot overflow int32.
  static constexpr int64_t kMaxDepth = 33025;

  // `weights` is int8, {features, depth}, quantized per tensor or along axis 0.
  static absl::StatusOr<Linear> Create(
      const ConstTensorView& weights, const Quantization& quantization,
      const std::optional<ConstTensorView>& bias);

  // From {rows, depth} to {rows, features}.
  absl::Status Run(Context& context, const QuantizedInput& input,
                   const TensorView& output) const;

 private:
  Linear() = default;

  int64_t features_ = 0;
  int64_t depth_ = 0;
  Buffer weights_;  // In panels, of four bytes a lane.
  Buffer k_offsets_;
  // For each feature.
  Buffer scales_;
  Buffer zero_points_;
  Buffer sums_;
  Buffer bias_;
};

}  // namespace strider::int8

#endif  // STRIDER_QUANT_NN_NN_H_
