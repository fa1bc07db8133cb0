// Picks, for an int8 convolution and its input, the fastest arithmetic that is
// proven exact, and keeps the weights packed for it.

#ifndef STRIDER_QUANT_CPU_INT8_FORMS_H_
#define STRIDER_QUANT_CPU_INT8_FORMS_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/ops/cpu/packed_filter.h"
#include "strider/ops/cpu/patch.h"
#include "strider/ops/packing_cache.h"
#include "strider/quant/cpu/int8_kernels.h"
#include "strider/quant/cpu/int8_weights.h"

namespace strider::internal {

enum class Operands {
  // Exact while every sum is within 2^24. For groups that cannot fill a vector.
  kFloat,
  // Exact if the centered weights fit, and the instructions do not saturate or
  // the input is too small to make them.
  kBytes,
  kInt16,  // Always exact.
};

struct Int8Form {
  // How the input becomes operands, and the zero point that they are left with.
  struct Staging {
    Conversion conversion;
    int32_t operand_zero_point;
  };
  Staging StagingFor(DType input, int32_t zero_point) const;

  // Such as "pointwise_i8/avx2".
  std::string Name() const;

  const Int8Kernels* kernels;
  Operands operands;
  PackedFilter packed;
  // Exact for inputs up to this, counted from the least value of their type.
  int32_t max_input;
};

// Thread-safe.
class Int8Forms {
 public:
  // Keeps a reference to `weights`.
  explicit Int8Forms(const Int8Weights& weights) : weights_(weights) {}

  // `exceeds(limit)` says whether any input, padding included, is above
  // `limit`, counted as for max_input. It is called only if the answer matters.
  absl::StatusOr<const Int8Form*> Choose(
      const Int8Kernels& kernels,
      absl::FunctionRef<absl::StatusOr<bool>(int32_t limit)> exceeds);

 private:
  Operands Fastest(const Int8Kernels& kernels) const;
  absl::StatusOr<const Int8Form*> Get(const Int8Kernels& kernels,
                                      Operands operands);
  absl::StatusOr<PackedFilter> Pack(const Int8Kernels& kernels,
                                    Operands operands) const;

  const Int8Weights& weights_;
  PackingCache<std::pair<Isa, Operands>, Int8Form> forms_;
};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_INT8_FORMS_H_
