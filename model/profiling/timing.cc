#include <algorithm>
#include <cstring>
#include <iterator>
#include <memory>
#include <numeric>
#include <utility>

#include "absl/functional/function_ref.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/measure/probe.h"
#include "strider/measure/statistics.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/cpu/memory_check.h"
#include "strider/model/graph/constant.h"
#include "strider/model/graph/errors.h"
#include "strider/model/profiling/probe_log.h"
#include "strider/model/profiling/profiling.h"
#include "strider/model/runtime/engine.h"
#include "strider/model/runtime/staged_engine.h"

namespace strider::model {
namespace {

// The share of the budget that warming up may take.
constexpr double kWarmupShare = 0.2;

absl::Status CheckOptions(const TimingOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("warmup", options.warmup, 0));
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("runs", options.runs, 1));
  STRIDER_RETURN_IF_ERROR(
      CheckAtLeast("budget_seconds", options.budget_seconds, 0));
  return CheckAtLeast("patience_seconds", options.patience_seconds, 0);
}

// Calls `run` up to `wanted` times, while another should fit into `seconds`.
// Returns how often.
absl::StatusOr<int> Repeat(int wanted, double seconds, bool warming_up,
                           const TimingOptions& options,
                           absl::FunctionRef<absl::Status()> run) {
  TimingProgress progress = {.warming_up = warming_up, .total = wanted};
  if (options.on_progress) options.on_progress(progress);
  const Stopwatch watch;
  while (progress.done < progress.total) {
    STRIDER_RETURN_IF_ERROR(run());
    ++progress.done;
    const double fit = seconds / watch.seconds() * progress.done;
    progress.total =
        fit < wanted ? std::max(progress.done, static_cast<int>(fit)) : wanted;
    if (options.on_progress) options.on_progress(progress);
  }
  return progress.done;
}

// Calls `measure` for the timed runs, and says in `timing` which of them count.
absl::Status MakeRuns(Context& context, double seconds,
                      const TimingOptions& options,
                      absl::FunctionRef<absl::Status()> measure,
                      Timing& timing) {
  const bool probing = options.patience_seconds && !context.device().is_gpu();
  Probe probe(context);
  ProbeLog log;
  const auto take_probe = [&]() -> absl::Status {
    if (!probing) return absl::OkStatus();
    STRIDER_ASSIGN_OR_RETURN(const Probe::Speeds speeds, probe.Sample());
    log.Add(speeds);
    return absl::OkStatus();
  };
  const auto run = [&]() -> absl::Status {
    STRIDER_RETURN_IF_ERROR(measure());
    return take_probe();
  };
  const Stopwatch watch;
  STRIDER_RETURN_IF_ERROR(take_probe());
  STRIDER_ASSIGN_OR_RETURN(
      const int runs,
      Repeat(options.runs, seconds, /*warming_up=*/false, options, run));
  if (!probing) {
    timing.counted_runs.resize(runs);
    std::iota(timing.counted_runs.begin(), timing.counted_runs.end(), 0);
    return absl::OkStatus();
  }
  const double patience =
      std::min(seconds - watch.seconds(), *options.patience_seconds);
  for (const Stopwatch wait;;) {
    const double waited = wait.seconds();
    if (waited >= patience || log.IsSteady(runs, waited / patience)) break;
    STRIDER_RETURN_IF_ERROR(run());
  }
  timing.counted_runs = log.LeastDisturbed(runs);
  timing.pace = log.Summary(runs);
  return absl::OkStatus();
}

// Integers may be indices, for which only 0 is sure to be in range.
void FillInput(Tensor& input) {
  if (input.dtype() == DType::kFloat32) {
    FillUniform("input", -1, 1, input.elements<float>());
  } else if (const int64_t count = input.shape().num_elements(); count > 0) {
    std::memset(input.view().raw_data(), 0, count * SizeOf(input.dtype()));
  }
}

// A model that is ready to run, and the list of all that a run launches.
class Subject {
 public:
  Subject(const Analysis& analysis, Context& context, Timing& timing)
      : analysis_(analysis), context_(context), timing_(timing) {}

  // Fills in all of the timing but the times.
  absl::Status Prepare(const TimingOptions& options) {
    timing_.layers.resize(analysis_.layers.size());
    if (analysis_.waits() && !context_.device().is_gpu()) {
      return PrepareStages(options);
    }
    STRIDER_ASSIGN_OR_RETURN(
        engine_,
        Engine::Create(analysis_, context_,
                       {options.layout, options.fuse, options.precision}));
    STRIDER_RETURN_IF_ERROR(MakeInputs(options.layout));
    STRIDER_ASSIGN_OR_RETURN(
        outputs_,
        engine_->Allocate(engine_->plan().program.outputs, &context_));
    out_.assign(outputs_.begin(), outputs_.end());
    Describe(*engine_);
    return absl::OkStatus();
  }

  // `step_ms` may be null. Otherwise it has a place for each step.
  absl::Status Run(std::vector<double>* step_ms) {
    absl::Status status;
    if (engine_) {
      status = engine_->Run(
          context_, frame_, in_, out_,
          step_ms ? absl::MakeSpan(*step_ms) : absl::Span<double>());
    } else {
      record_ = {};
      status =
          staged_->Run(context_, frame_, in_, std::nullopt, &record_).status();
      if (step_ms != nullptr) *step_ms = record_.step_ms;
    }
    if (!absl::IsInvalidArgument(status)) return status;
    return At("on a made-up input, of random floats and of integers that are 0",
              status);
  }

  const std::vector<int>& step_layers() const { return step_layers_; }

 private:
  absl::Status MakeInputs(Layout layout) {
    for (const ValueId id : analysis_.inputs) {
      const auto& [dtype, shape] = *analysis_.values[id].type;
      STRIDER_RETURN_IF_ERROR(CheckFits(analysis_.values[id].type->bytes()));
      STRIDER_ASSIGN_OR_RETURN(Tensor input,
                               Tensor::Allocate(dtype, shape, layout));
      FillInput(input);
      STRIDER_ASSIGN_OR_RETURN(input, ToDevice(context_, std::move(input)));
      in_.emplace_back(inputs_.emplace_back(std::move(input)));
    }
    return absl::OkStatus();
  }

  // The inputs are the same in each run, and so are the stages.
  absl::Status PrepareStages(const TimingOptions& options) {
    staged_.emplace(
        *analysis_.graph,
        StagedEngine::Options{
            .engine = {options.layout, options.fuse, options.precision},
            .records = true});
    STRIDER_RETURN_IF_ERROR(MakeInputs(options.layout));
    STRIDER_RETURN_IF_ERROR(Run(nullptr));
    const Analysis& resolved = timing_.resolved.emplace(record_.Resolved());
    timing_.resolved->notices = analysis_.notices;
    timing_.layers.resize(resolved.layers.size());
    for (const RunRecord::Part& part : record_.parts) {
      Describe(*part.stage->engine);
      for (const RunRecord::OpenEnded& open : part.open_ended) {
        const Layer& layer = resolved.layers[open.layer];
        timing_.layers[open.layer].backend = BackendName(context_.backend());
        step_layers_.push_back(open.layer);
        timing_.steps.push_back(
            {.layer = layer.name,
             .type = layer.node->op,
             .backend = timing_.layers[open.layer].backend,
             .macs = open.cost.macs,
             .flops = open.cost.flops,
             .bytes = layer.bytes_read + layer.bytes_written});
      }
    }
    return absl::OkStatus();
  }

  void Describe(const Engine& engine) {
    const Analysis& analysis = timing_.resolved ? *timing_.resolved : analysis_;
    const Plan& plan = engine.plan();
    std::ranges::move(TensorLives(plan, static_cast<int>(step_layers_.size())),
                      std::back_inserter(timing_.tensors));
    for (int i = 0; i < std::ssize(plan.memory); ++i) {
      const Usage usage = {.allocated = plan.BytesOf(plan.memory[i].takes),
                           .freed = plan.BytesOf(plan.memory[i].frees)};
      const int64_t live = timing_.whole.allocated - timing_.whole.freed;
      timing_.peak_bytes = std::max(timing_.peak_bytes, live + usage.allocated);
      timing_.whole.Add(usage);
      const Step& step = plan.program.steps[i];
      step_layers_.push_back(step.layer);
      if (step.layer == kNoLayer) continue;
      LayerTiming& layer = timing_.layers[step.layer];
      layer.usage.Add(usage);
      if (engine.kernel(i).follows_backend || context_.device().is_gpu()) {
        layer.backend = BackendName(context_.backend());
      } else if (layer.backend.empty()) {
        layer.backend = BackendName(Backend::kNative);
      }
      if (layer.kernel.empty()) layer.kernel = engine.kernel(i).name;
      for (const int fused : step.fused) {
        timing_.layers[fused].fused_into = analysis.layers[step.layer].name;
      }
    }
    std::ranges::move(DescribeSteps(analysis, plan, timing_),
                      std::back_inserter(timing_.steps));
  }

  const Analysis& analysis_;
  Context& context_;
  Timing& timing_;
  std::unique_ptr<Engine> engine_;  // Or else `staged_`.
  std::optional<StagedEngine> staged_;
  RunRecord record_;  // Of its last run.
  Frame frame_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<ConstTensorView> in_;
  std::vector<TensorView> out_;
  std::vector<int> step_layers_;
};

}  // namespace

void Usage::Add(const Usage& other) {
  for (size_t run = 0; run < ms.size(); ++run) ms[run] += other.ms[run];
  allocated += other.allocated;
  freed += other.freed;
}

std::vector<double> Timing::Counted(
    const std::vector<double>& ms_by_run) const {
  std::vector<double> ms;
  ms.reserve(counted_runs.size());
  for (const int run : counted_runs) ms.push_back(ms_by_run[run]);
  return ms;
}

absl::StatusOr<Timing> TimeLayers(const Analysis& analysis, Context& context,
                                  const TimingOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckOptions(options));
  Timing timing;
  Subject subject(analysis, context, timing);
  STRIDER_RETURN_IF_ERROR(subject.Prepare(options));
  std::vector<double> step_ms(timing.steps.size());
  const auto warm_up = [&]() -> absl::Status {
    STRIDER_RETURN_IF_ERROR(subject.Run(nullptr));
    return context.Synchronize();
  };
  const auto measure = [&]() -> absl::Status {
    const Stopwatch watch;
    STRIDER_RETURN_IF_ERROR(subject.Run(&step_ms));
    // The host's clock would add the time that it takes to wake up.
    timing.whole.ms.push_back(
        context.device().is_gpu()
            ? std::accumulate(step_ms.begin(), step_ms.end(), 0.0)
            : 1000 * watch.seconds());
    timing.step_ms.push_back(step_ms);
    for (LayerTiming& layer : timing.layers) layer.usage.ms.push_back(0);
    for (size_t i = 0; i < step_ms.size(); ++i) {
      const int layer = subject.step_layers()[i];
      if (layer != kNoLayer) timing.layers[layer].usage.ms.back() += step_ms[i];
    }
    return absl::OkStatus();
  };

  const double budget = options.budget_seconds;
  const Stopwatch watch;
  STRIDER_ASSIGN_OR_RETURN(timing.warmup,
                           Repeat(options.warmup, kWarmupShare * budget,
                                  /*warming_up=*/true, options, warm_up));
  const double left = std::max(0.0, budget - watch.seconds());
  STRIDER_RETURN_IF_ERROR(MakeRuns(context, left, options, measure, timing));
  for (size_t i = 0; i < timing.steps.size(); ++i) {
    std::vector<double> ms;
    ms.reserve(timing.step_ms.size());
    for (const std::vector<double>& run : timing.step_ms) ms.push_back(run[i]);
    timing.steps[i].lat = Median(timing.Counted(ms));
  }
  return timing;
}

}  // namespace strider::model
