// The kernels of float convolutions and fully connected layers.

#ifndef STRIDER_MODEL_CPU_PRODUCTS_H_
#define STRIDER_MODEL_CPU_PRODUCTS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "strider/model/cpu/kernel.h"

namespace strider::model {

// It runs on any device, given that device's `copy`.
absl::StatusOr<Kernel> LowerConv(const Step& step, const Shape& input,
                                 const Context& context,
                                 CopyFunction copy = nn::Copy);

absl::StatusOr<Kernel> LowerLinear(const Step& step);

// The constants of a product, as the operators take them.
struct LoadedWeights {
  // With `channels_first`, a matrix that has its channels last is transposed.
  static absl::StatusOr<LoadedWeights> Of(const Step& step,
                                          bool channels_first);

  std::optional<ConstTensorView> BiasRow() const;

  Tensor values;
  std::optional<Tensor> bias;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_PRODUCTS_H_
