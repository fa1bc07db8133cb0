// The kinds of observer and their options. Names and defaults are PyTorch's.

#ifndef STRIDER_OBSERVERS_OPTIONS_H_
#define STRIDER_OBSERVERS_OPTIONS_H_

#include <cstdint>
#include <optional>

#include "strider/core/dtype.h"

namespace strider {

enum class ObserverKind {
  kMinMax,
  kMovingAverage,
  kPerChannel,
  kMovingAveragePerChannel,
  kHistogram,
  kPercentile,
};

enum class QScheme {
  kPerTensorAffine,
  kPerTensorSymmetric,
  kPerChannelAffine,
  kPerChannelSymmetric,
};

struct ObserverOptions {
  DType dtype = DType::kUInt8;  // kUInt8 is quint8 and kInt8 is qint8.
  // By default affine. It must be per channel exactly if the observer is.
  std::optional<QScheme> qscheme;
  // Halves the range of integers, a custom one too.
  bool reduce_range = false;
  // A custom range within the type's, which must include 0.
  std::optional<int32_t> quant_min;
  std::optional<int32_t> quant_max;
  float eps = 0x1p-23F;  // The least scale.

  // Each of the rest is ignored by the observers that it does not concern.

  // Moving averages: the weight of a new batch, from 0 to 1.
  float averaging_constant = 0.01F;
  // Per channel: a logical axis; a negative one counts from the last.
  int ch_axis = 0;
  // Histogram and percentile: from 1 to 65,536.
  int bins = 2048;
  // Percentile: the range runs from the (100 - percentile)th percentile to this
  // one. Above 50 and at most 100.
  double percentile = 99.99;

  friend bool operator==(const ObserverOptions&,
                         const ObserverOptions&) = default;
};

}  // namespace strider

#endif  // STRIDER_OBSERVERS_OPTIONS_H_
