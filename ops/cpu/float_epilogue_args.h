// The epilogue of every product with a float output, from the public options.

#ifndef STRIDER_OPS_CPU_FLOAT_EPILOGUE_ARGS_H_
#define STRIDER_OPS_CPU_FLOAT_EPILOGUE_ARGS_H_

#include "strider/ops/conv2d.h"
#include "strider/ops/cpu/gemm/epilogue_args.h"

namespace strider::internal {

inline EpilogueArgs FloatEpilogueArgs(const float* bias,
                                      const Activation& activation) {
  return {.bias = bias,
          .clamp = {activation.min, activation.max,
                    activation.min != Activation().min,
                    activation.max != Activation().max}};
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FLOAT_EPILOGUE_ARGS_H_
