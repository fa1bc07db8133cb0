// Which scheme, if any, computes a layer fastest. The estimate depends on the
// shapes and the instruction set alone, never on the threads or the data.

#ifndef STRIDER_OPS_CPU_BILINEAR_CHOICE_H_
#define STRIDER_OPS_CPU_BILINEAR_CHOICE_H_

#include <bitset>
#include <cstdint>

#include "absl/status/statusor.h"
#include "strider/core/shape.h"
#include "strider/ops/conv_geometry.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/cpu/bilinear/kernels.h"
#include "strider/ops/cpu/kernel.h"

namespace strider::internal {

// What a direct kernel costs for each vector of outputs.
struct DirectRate {
  int64_t elements_per_word;
  double cycles_per_word;
};

class SchemeChoice {
 public:
  // The bounds on int8 weights, less their zero points, and on their sums.
  struct IntegerBounds {
    int64_t max_weight;
    int64_t max_sum;
  };

  // Keeps a reference to `filter`. `integers` is null for floats. Fails, giving
  // the reason, if `algorithm` demands a scheme and none can compute the
  // filter.
  static absl::StatusOr<SchemeChoice> Create(const ConvFilter& filter,
                                             ConvAlgorithm algorithm,
                                             const IntegerBounds* integers);

  bool always_direct() const { return candidates_.none(); }

  // One of kSchemes, or null for direct convolution.
  const Scheme* For(const Shape& output, const BilinearKernels& kernels,
                    const DirectRate& direct) const;

 private:
  SchemeChoice(const ConvFilter& filter, bool forced)
      : filter_(filter), forced_(forced) {}

  const ConvFilter& filter_;
  bool forced_;
  std::bitset<kSchemeCount> candidates_;
};

}  // namespace strider::internal

#endif  // STRIDER_OPS_CPU_BILINEAR_CHOICE_H_
