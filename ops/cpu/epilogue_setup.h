// What an operator makes for the epilogue of its kernels.

#ifndef STRIDER_OPS_CPU_EPILOGUE_SETUP_H_
#define STRIDER_OPS_CPU_EPILOGUE_SETUP_H_

#include <algorithm>
#include <cstdint>

#include "absl/status/statusor.h"
#include "strider/core/memory.h"
#include "strider/core/status_macros.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/cpu/gemm/epilogue_args.h"
#include "strider/ops/cpu/gemm/kernel.h"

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

// That of every product with a float output, from the public options.
inline EpilogueArgs FloatEpilogueArgs(const float* bias,
                                      const Activation& activation) {
  return {.bias = bias,
          .clamp = {activation.min, activation.max,
                    activation.min != Activation().min,
                    activation.max != Activation().max}};
}

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_EPILOGUE_SETUP_H_
