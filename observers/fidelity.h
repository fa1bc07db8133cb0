// Measures what a per-tensor observer's choice does to data.

#ifndef STRIDER_OBSERVERS_FIDELITY_H_
#define STRIDER_OBSERVERS_FIDELITY_H_

#include <cstdint>

#include "absl/types/span.h"
#include "strider/observers/observer.h"

namespace strider {

class Fidelity {
 public:
  explicit Fidelity(const Observer& observer);

  // Quantizes the finite `values` and takes them back to reals.
  void Add(absl::Span<const float> values);

  // The share that rounded to an integer out of range, from 0 to 1.
  double clipped_share() const;

  // The power of the values over that of their errors; +inf with no error.
  double snr_decibels() const;

 private:
  QParams params_;
  // The range of integers, less the zero point.
  float lowest_;
  float highest_;

  int64_t count_ = 0;
  int64_t clipped_ = 0;
  double signal_ = 0;
  double noise_ = 0;
};

}  // namespace strider

#endif  // STRIDER_OBSERVERS_FIDELITY_H_
