// What an operator makes for the epilogue of its kernels.

#ifndef STRIDER_OPS_CPU_EPILOGUE_SETUP_H_
#define STRIDER_OPS_CPU_EPILOGUE_SETUP_H_

#include <algorithm>
#include <cstdint>

#include "absl/status/statusor.h"
#include "strider/core/memory.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/cpu/float_kernels.h"
#include "strider/ops/cpu/gemm/epilogue_args.h"
#include "strider/ops/cpu/gemm/kernel.h"
#include "strider/ops/extras.h"

namespace strider::internal {

// Holds `value(channel)`, such as the bias, for each channel, then repeats the
// last one, so that a whole vector can be loaded from any channel.
template <typename T, typename Value>
absl::StatusOr<Buffer> MakeChannelArray(int64_t channels, const Value& value) {
  const int64_t size = channels + kMaxLanes;
  STRIDER_ASSIGN_OR_RETURN(Buffer array, Buffer::Allocate(size * sizeof(T)));
  for (int64_t c = 0; c < size; ++c) {
    array.data<T>()[c] = value(std::min(c, channels - 1));
  }
  return array;
}

inline Function KernelFor(const OutputFunction& given, Isa isa) {
  const auto [op, alpha, beta] = given.function;
  return {KernelsFor<FunctionKernels>(isa).of(op), alpha, beta, given.scale,
          given.shift};
}

// `extras` may be null.
inline void AddFunction(const Extras* extras, bool has_residual, Isa isa,
                        EpilogueArgs& args) {
  if (extras == nullptr || !extras->function) return;
  const bool last = has_residual && !extras->function->before_residual;
  (last ? args.after_residual : args.before_residual) =
      KernelFor(*extras->function, isa);
}

// That of every product with a float output, from the public options.
inline EpilogueArgs FloatEpilogueArgs(const float* bias, const PostOps& post,
                                      Isa isa) {
  const auto [min, max] = post.activation;
  EpilogueArgs args = {
      .bias = bias,
      .clamp = {min, max, min != Activation().min, max != Activation().max}};
  AddFunction(post.extras, post.residual.has_value(), isa, args);
  return args;
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_EPILOGUE_SETUP_H_
