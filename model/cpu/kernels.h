// The kernels that are more than one call of an operator, for lowering.cc.

#ifndef STRIDER_MODEL_CPU_KERNELS_H_
#define STRIDER_MODEL_CPU_KERNELS_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/model/cpu/kernel.h"
#include "strider/model/cpu/weight_store.h"

namespace strider::model {

// It runs on any device, given that device's `copy`.
absl::StatusOr<Kernel> LowerConv(const Step& step, const Shape& input,
                                 const Context& context, WeightStore& store,
                                 CopyFunction copy = nn::Copy);

absl::StatusOr<Kernel> LowerLinear(const Step& step, const Shape& input,
                                   const Context& context, WeightStore& store);
absl::StatusOr<Kernel> LowerRecurrent(const op::Recurrent& op,
                                      WeightStore& store);
absl::Status Run(const op::Attention& op, const KernelArgs& args);

// What the step asks of its product beyond the public options.
internal::Extras ExtrasOf(const Step& step);

// Of the operator called `name` that is made from a product's constants.
std::string RecipeOfProduct(const char* name, const Step& step);

// The constants of a product, as the operators take them.
struct LoadedWeights {
  // With `channels_first`, a matrix that has its channels last is transposed.
  static absl::StatusOr<LoadedWeights> Of(const Step& step,
                                          bool channels_first);

  std::optional<ConstTensorView> BiasRow() const;

  Tensor values;
  std::optional<Tensor> bias;
};

// The steps that compute on 8-bit integers.

// A Conv that requantizes, or a Linear that may.
absl::StatusOr<Kernel> LowerInt8Product(const Step& step, TensorType input,
                                        const Context& context,
                                        WeightStore& store);

absl::Status RunInt8Resize(const nn::Resize& resize, const KernelArgs& args);
absl::Status Run(op::Requantize op, const KernelArgs& args);
absl::Status Run(op::Int8Add op, const KernelArgs& args);
absl::Status Run(op::Int8Mul op, const KernelArgs& args);
absl::StatusOr<Kernel> LowerInt8Table(const Step& step, DType input,
                                      const Context& context);
absl::Status Run(const op::Int8Average& op, const KernelArgs& args);

// Plain loops, for what seldom takes a measurable share of a network's time.
absl::Status Run(op::Map op, const KernelArgs& args);
absl::Status Run(op::Reduce op, const KernelArgs& args);
absl::Status Run(op::TopK op, const KernelArgs& args);
absl::Status Run(op::CumSum op, const KernelArgs& args);
absl::Status Run(const op::Locate& op, const KernelArgs& args);
absl::Status Run(op::Scatter op, const KernelArgs& args);
absl::Status Run(const op::MaxPoolIndices& op, const KernelArgs& args);
absl::Status Run(op::GridSample op, const KernelArgs& args);
absl::Status Run(const op::RoiAlign& op, const KernelArgs& args);
absl::Status Run(op::IntegerMatMul op, const KernelArgs& args);
absl::Status Run(const op::Fill& op, const KernelArgs& args);
absl::Status Run(const op::Range& op, const KernelArgs& args);

// From int32 to float32, which serves biases.
void DequantizeInt32(const ConstTensorView& input,
                     const Quantization& quantization,
                     const TensorView& output);

// Layer norm's optional outputs, which serve training. It borrows the first
// output to put the input in row-major order.
absl::Status WriteLayerNormStatistics(const KernelArgs& args, float epsilon);

}  // namespace strider::model

#endif  // STRIDER_MODEL_CPU_KERNELS_H_
