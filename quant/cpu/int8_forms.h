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

// The greatest input, counted from the least value of its type.
inline constexpr int32_t kNarrowInput = 127;
inline constexpr int32_t kAnyInput = 255;

// It has one of a scheme, GEMM kernels and lanewise ones. Int16s are always
// exact, and bytes if the centered weights fit; see also saturation.h.
struct Int8Method {
  friend auto operator<=>(const Int8Method&, const Int8Method&) = default;

  const Int8Kernels* kernels;
  GemmMethod gemm;
  const LanewiseKernels* lanewise = nullptr;
  const Scheme* scheme = nullptr;
  int32_t max_input = kAnyInput;  // For which it is exact.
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
  std::variant<PackedFilter, FastConvFilter> packed;
};

// Thread-safe.
class Int8Forms {
 public:
  // Keeps a reference to `weights`.
  Int8Forms(const Int8Weights& weights, const SchemeChoice& schemes)
      : weights_(weights), schemes_(schemes) {}

  bool ShapeDecides(Isa isa) const {
    return !schemes_.always_direct() || AmxFor(isa) != nullptr;
  }

  // `max_input` is kNarrowInput or kAnyInput, and covers the padding too.
  absl::StatusOr<Int8Method> Fastest(Isa isa, const Shape& output,
                                     int32_t max_input);

  absl::StatusOr<const Int8Form*> Get(const Int8Method& method);

 private:
  struct Direct {
    Int8Method method;
    double extra_cycles = 0;  // For each k-step, against saturation.
  };

  // Null unless it can multiply these weights.
  const GemmKernels* AmxFor(Isa isa) const;
  // These kernels, in bands if that is faster.
  GemmMethod BandedOrNot(const GemmKernels& kernels) const;

  absl::StatusOr<Direct> FastestDirect(const Int8Kernels& kernels,
                                       int32_t max_input) const;
  absl::StatusOr<PackedFilter> PackDirect(const Int8Method& method) const;
  absl::StatusOr<FastConvFilter> PackFastConv(const Int8Method& method) const;

  const Int8Weights& weights_;
  const SchemeChoice schemes_;
  PackingCache<std::pair<Isa, int32_t>, Direct> fastest_direct_;
  PackingCache<Int8Method, Int8Form> forms_;
};

}  // namespace strider::internal

#endif  // STRIDER_QUANT_CPU_INT8_FORMS_H_
