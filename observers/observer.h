// Observers watch float tensors and choose the scale and zero point that
// quantize them, as torch.ao.quantization's do.
//
//   absl::StatusOr<HistogramObserver> observer =
//       HistogramObserver::Create({.reduce_range = true});
//   absl::Status status = observer->Observe(context, batch);  // Each batch.
//   Quantization quantization = observer->CalculateQParams();
//
// NaN and the infinities are skipped and counted. Results depend on neither the
// number of threads nor the instruction set.

#ifndef STRIDER_OBSERVERS_OBSERVER_H_
#define STRIDER_OBSERVERS_OBSERVER_H_

#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/observers/options.h"
#include "strider/observers/state.h"
#include "strider/quant/qparams.h"
#include "strider/quant/scale/scale_rule.h"

namespace strider {

// An observer of any kind. It is a value: copy it to give each thread its own,
// and Merge() the copies. A call that fails leaves it as it was.
class Observer {
 public:
  static absl::StatusOr<Observer> Create(ObserverKind kind,
                                         const ObserverOptions& options = {});

  // Continues from the state() of another, which it checks.
  static absl::StatusOr<Observer> FromState(ObserverState state);

  // Takes in a float32 tensor of any rank and layout. An empty one is ignored.
  // Per channel, every batch must have the same number of channels.
  absl::Status Observe(Context& context, const ConstTensorView& batch);

  // Takes in what `other` has seen. The two must have the same kind and
  // options, and not be moving averages, which depend on the order of batches.
  absl::Status Merge(const Observer& other);

  // The reals that the integers should cover, before they are widened to
  // include 0: one range, or one for each channel. None before the first batch.
  std::vector<ValueRange> CalculateRanges() const;

  // A tensor or channel with no finite value gets scale 1 and zero point 0.
  // Before the first batch, so does the whole tensor, also per channel.
  Quantization CalculateQParams() const;

  // Forgets the data and keeps the options.
  void Reset();

  const ValueCounts& counts() const { return state_.counts; }

  // Its options have a qscheme, and defaults for those that are ignored.
  const ObserverState& state() const { return state_; }

 private:
  Observer(ObserverState state, const ScaleRule& rule)
      : state_(std::move(state)), rule_(rule) {}

  ObserverState state_;
  ScaleRule rule_;
};

// Adds nothing but a name, so it converts to Observer without loss.
template <ObserverKind kKind>
class ObserverOfKind : public Observer {
 public:
  static absl::StatusOr<ObserverOfKind> Create(
      const ObserverOptions& options = {}) {
    absl::StatusOr<Observer> observer = Observer::Create(kKind, options);
    if (!observer.ok()) return observer.status();
    return ObserverOfKind(*std::move(observer));
  }

 private:
  explicit ObserverOfKind(Observer observer) : Observer(std::move(observer)) {}
};

// The least and greatest value.
using MinMaxObserver = ObserverOfKind<ObserverKind::kMinMax>;
using PerChannelMinMaxObserver = ObserverOfKind<ObserverKind::kPerChannel>;

// Exponential moving averages of each batch's least and greatest value.
using MovingAverageMinMaxObserver =
    ObserverOfKind<ObserverKind::kMovingAverage>;
using MovingAveragePerChannelMinMaxObserver =
    ObserverOfKind<ObserverKind::kMovingAveragePerChannel>;

// Clips the tails for as long as that lowers the squared error.
using HistogramObserver = ObserverOfKind<ObserverKind::kHistogram>;

// Clips a fixed share of each tail.
using PercentileObserver = ObserverOfKind<ObserverKind::kPercentile>;

}  // namespace strider

#endif  // STRIDER_OBSERVERS_OBSERVER_H_
