// Picks, for an int8 convolution and its input, the fastest arithmetic that is
// proven exact, and keeps the weights packed for it.

#ifndef STRIDER_QUANT_CPU_INT8_FORMS_H_
#define STRIDER_QUANT_CPU_INT8_FORMS_H_

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "strider/ops/cpu/conv_args.h"
#include "strider/ops/cpu/direct/packed_filter.h"
#include "strider/ops/cpu/fast_conv/choice.h"
#include "strider/ops/cpu/fast_conv/filter.h"
#include "strider/ops/packing_cache.h"
#include "strider/quant/cpu/int8_weights.h"
#include "strider/quant/cpu/kernels.h"

namespace strider::internal {

enum class Operands {
  // Exact while every sum is within 2^24. For groups that cannot fill a vector.
  kFloat,
  kBytes,  // Exact if the centered weights fit; see also saturation.h.
  kInt16,  // Always exact.
};

// The greatest input, counted from the least value of its type.
inline constexpr int32_t kNarrowInput = 127;
inline constexpr int32_t kAnyInput = 255;

struct Int8Method {
  friend auto operator<=>(const Int8Method&, const Int8Method&) = default;

  Isa isa;
  Operands operands;
  const Scheme* scheme = nullptr;  // Null for direct convolution.
  bool doubled = false;            // See Int16Sums.
  int32_t max_input = kAnyInput;   // For which it is exact.
  // Run as one group, whose weights are zero between the original ones.
  int64_t joined_groups = 1;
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

  Int8Method method;
  ConvFilter filter;  // With its groups joined.
  std::variant<PackedFilter, FastConvFilter> packed;
};

// Thread-safe.
class Int8Forms {
 public:
  // Keeps a reference to `weights`.
  Int8Forms(const Int8Weights& weights, const SchemeChoice& schemes)
      : weights_(weights), schemes_(schemes) {}

  bool shape_decides() const { return !schemes_.always_direct(); }

  // `max_input` is kNarrowInput or kAnyInput, and covers the padding too.
  absl::StatusOr<Int8Method> Fastest(Isa isa, const Shape& output,
                                     int32_t max_input);

  absl::StatusOr<const Int8Form*> Get(const Int8Method& method);

 private:
  struct Direct {
    Int8Method method;
    DirectRate rate;
  };

  absl::StatusOr<Direct> FastestDirect(const Int8Kernels& kernels,
                                       int32_t max_input) const;
  absl::StatusOr<PackedFilter> PackDirect(const Int8Method& method) const;
  absl::StatusOr<PackedFilter> PackBytes(const GemmKernels& kernels,
                                         int64_t joined_groups = 1) const;
  absl::StatusOr<FastConvFilter> PackFastConv(const Int8Method& method) const;

  const Int8Weights& weights_;
  const SchemeChoice schemes_;
  PackingCache<std::pair<Isa, int32_t>, Direct> fastest_direct_;
  PackingCache<Int8Method, Int8Form> forms_;
};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_INT8_FORMS_H_
