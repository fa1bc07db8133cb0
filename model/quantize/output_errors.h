// How far a quantized model's outputs are from the float model's.

#ifndef STRIDER_MODEL_QUANTIZE_OUTPUT_ERRORS_H_
#define STRIDER_MODEL_QUANTIZE_OUTPUT_ERRORS_H_

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "strider/model/quantize/channels.h"
#include "strider/model/quantize/report.h"

namespace strider::model {

struct Sqnr {
  // A float value that is not finite adds nothing.
  void Add(double exact, double rounded) {
    if (!std::isfinite(exact)) return;
    signal += exact * exact;
    noise += (exact - rounded) * (exact - rounded);
  }
  double decibels() const;

  double signal = 0;
  double noise = 0;
};

// Judges each output whole and by channel, since boxes in pixels would hide
// any harm to the scores beside them.
class OutputErrors {
 public:
  // Of one batch. Indices and booleans are right or wrong: their signal is how
  // many are not 0 in either model, and their noise how many differ.
  void Add(absl::Span<const Tensor> exact, absl::Span<const Tensor> rounded);

  double sqnr_db() const;  // Of the worst output.
  std::optional<double> top1_agreement() const;

  struct Channel {
    size_t output;
    int axis;
    int64_t index;
    double sqnr_db;
  };
  // Worst first. It lacks those with too few values to tell, and probabilities
  // that are never large enough to matter, unless they were erased.
  std::vector<Channel> Channels() const;
  // Whether it lacks any for having too few values.
  bool needs_more_samples() const;

  // The ratio of noise to signal: the mean of that of a whole output and that
  // of its channels along their worst axis, summed over the outputs.
  double damage() const;

 private:
  struct Tally {
    Sqnr sqnr;
    int64_t count = 0;
    float least = 0;
    float most = 0;
    float most_rounded = 0;
  };
  struct Axis {
    int axis;
    std::vector<Tally> channels;  // None if their number varies.
  };
  struct Output {
    Sqnr whole;
    std::vector<Axis> axes;
  };

  template <typename T>
  static void AddNumbers(const Tensor& exact, const Tensor& rounded,
                         Output& output);

  std::vector<Output> outputs_;
  int64_t rows_ = 0;
  int64_t agreeing_ = 0;
};

// Where each row peaks, if the scores are {rows, classes} with any further axes
// of 1. Otherwise empty.
std::vector<int64_t> BestClasses(const Tensor& scores);

}  // namespace strider::model

#endif  // STRIDER_MODEL_QUANTIZE_OUTPUT_ERRORS_H_
