// Which scheme, if any, computes a layer fastest. The estimate depends on the
// shapes and the instruction set alone, never on the threads or the data.

#ifndef STRIDER_OPS_CPU_FAST_CONV_CHOICE_H_
#define STRIDER_OPS_CPU_FAST_CONV_CHOICE_H_

#include <bitset>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strider/core/shape.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/cpu/fast_conv/kernels.h"

namespace strider::internal {

class SchemeChoice {
 public:
  // These keep a reference to `filter`. They fail, giving the reason, if
  // `algorithm` demands a scheme and none can compute the filter.
  static absl::StatusOr<SchemeChoice> ForFloats(const ConvFilter& filter,
                                                ConvAlgorithm algorithm,
                                                const float* weights);
  // The bounds are on the weights less their zero points, and on their sums.
  static absl::StatusOr<SchemeChoice> ForIntegers(const ConvFilter& filter,
                                                  ConvAlgorithm algorithm,
                                                  int64_t max_weight,
                                                  int64_t max_sum);

  bool never_direct() const { return forced_; }
  bool always_direct() const { return candidates_.none(); }

  // One of kSchemes, or null for direct convolution.
  const Scheme* For(const Shape& output, const FastConvKernels& kernels,
                    double direct_cycles) const;

 private:
  // `objection` gives null, or why a scheme would be wrong for these weights.
  static absl::StatusOr<SchemeChoice> Create(
      const ConvFilter& filter, ConvAlgorithm algorithm,
      absl::FunctionRef<const char*(const Scheme&)> objection);

  SchemeChoice(const ConvFilter& filter, bool forced)
      : filter_(filter), forced_(forced) {}

  const ConvFilter& filter_;
  bool forced_;
  std::bitset<kSchemeCount> candidates_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_FAST_CONV_CHOICE_H_
