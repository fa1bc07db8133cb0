#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/status_macros.h"
#include "strider/measure/statistics.h"
#include "strider/measure/turns.h"
#include "strider/model/quantize/measure.h"
#include "strider/model/runtime/engine.h"

namespace strider::model {
namespace {

constexpr int kRunsInTurn = 3;

class TimedModel {
 public:
  static absl::StatusOr<TimedModel> Create(const QdqGraph& model,
                                           const Context& context,
                                           const Batches& batches) {
    STRIDER_ASSIGN_OR_RETURN(const Analysis analysis,
                             Analyze(model.graph, batches.shapes()));
    TimedModel self;
    STRIDER_ASSIGN_OR_RETURN(
        self.engine_, Engine::Create(analysis, context, Layout::kChannelsLast,
                                     /*fuse=*/true));
    const Program& program = self.engine_->plan().program;
    STRIDER_ASSIGN_OR_RETURN(self.outputs_,
                             self.engine_->Allocate(program.outputs));
    for (const Step& step : program.steps) {
      const ValueId made = step.layer == kNoLayer
                               ? kNoValue
                               : analysis.layers[step.layer].node->outputs[0];
      self.owners_.push_back(made == kNoValue ? -1 : model.owners[made]);
    }
    self.unit_ms_.resize(model.results.size());
    return self;
  }

  // Its samples also add to the times that Fill() reports.
  Candidate On(Context& context, Inputs inputs, int runs) {
    const std::vector<TensorView> outputs(outputs_.begin(), outputs_.end());
    return {.sample = [=, this,
                       &context] { return Time(context, inputs, outputs); },
            .turn = {.samples = runs},
            .warm_up =
                [=, this, &context] {
                  return engine_->Run(context, inputs, outputs);
                }};
  }

  void Fill(double QuantizedTimes::*field, QuantizationReport& report) const {
    report.times.*field = Median(whole_ms_);
    for (size_t i = 0; i < unit_ms_.size(); ++i) {
      report.layers[i].times.*field = Median(unit_ms_[i]);
    }
  }

 private:
  absl::StatusOr<double> Time(Context& context, Inputs inputs,
                              const std::vector<TensorView>& outputs) {
    std::vector<double> step_ms(owners_.size());
    STRIDER_RETURN_IF_ERROR(
        engine_->Run(context, inputs, outputs, absl::MakeSpan(step_ms)));
    whole_ms_.push_back(std::accumulate(step_ms.begin(), step_ms.end(), 0.0));
    for (std::vector<double>& times : unit_ms_) times.push_back(0);
    for (size_t i = 0; i < owners_.size(); ++i) {
      if (owners_[i] >= 0) unit_ms_[owners_[i]].back() += step_ms[i];
    }
    return whole_ms_.back();
  }

  std::unique_ptr<Engine> engine_;
  std::vector<Tensor> outputs_;
  std::vector<int> owners_;                   // By step.
  std::vector<double> whole_ms_;              // By run.
  std::vector<std::vector<double>> unit_ms_;  // By unit and run.
};

}  // namespace

absl::Status MeasureSpeed(Context& context, const QdqGraph& original,
                          const QdqGraph& quantized, const Batches& batches,
                          int runs, QuantizationReport& report) {
  if (runs == 0) return absl::OkStatus();
  STRIDER_ASSIGN_OR_RETURN(TimedModel before,
                           TimedModel::Create(original, context, batches));
  STRIDER_ASSIGN_OR_RETURN(TimedModel after,
                           TimedModel::Create(quantized, context, batches));
  while (runs > 0) {
    const Batches turns = batches.AtMost(CeilDiv(runs, kRunsInTurn));
    STRIDER_RETURN_IF_ERROR(turns.ForEach("timing", [&](Inputs inputs) {
      const int now = std::min(runs, kRunsInTurn);
      runs -= now;
      return TakeTurns({before.On(context, inputs, now),
                        after.On(context, inputs, now)},
                       /*rounds=*/1)
          .status();
    }));
  }
  before.Fill(&QuantizedTimes::float_ms, report);
  after.Fill(&QuantizedTimes::int8_ms, report);
  return absl::OkStatus();
}

}  // namespace strider::model
