#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "absl/functional/function_ref.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/measure/probe.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/graph/constant.h"
#include "strider/model/graph/errors.h"
#include "strider/model/profiling/probe_log.h"
#include "strider/model/profiling/profiling.h"
#include "strider/model/runtime/engine.h"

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

// All but the times.
Timing DescribePlan(const Analysis& analysis, const Engine& engine,
                    const Context& context) {
  const Plan& plan = engine.plan();
  Timing timing = {.layers = std::vector<LayerTiming>(analysis.layers.size())};
  for (int i = 0; i < std::ssize(plan.memory); ++i) {
    const Usage usage = {.allocated = plan.BytesOf(plan.memory[i].takes),
                         .freed = plan.BytesOf(plan.memory[i].frees)};
    const int64_t live = timing.whole.allocated - timing.whole.freed;
    timing.peak_bytes = std::max(timing.peak_bytes, live + usage.allocated);
    timing.whole.Add(usage);
    const Step& step = plan.program.steps[i];
    if (step.layer == kNoLayer) continue;
    LayerTiming& layer = timing.layers[step.layer];
    layer.usage.Add(usage);
    if (engine.kernel(i).follows_backend || context.device().is_gpu()) {
      layer.backend = BackendName(context.backend());
    } else if (layer.backend.empty()) {
      layer.backend = BackendName(Backend::kNative);
    }
    if (layer.kernel.empty()) layer.kernel = engine.kernel(i).name;
    for (const int fused : step.fused) {
      timing.layers[fused].fused_into = analysis.layers[step.layer].name;
    }
  }
  return timing;
}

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
  STRIDER_ASSIGN_OR_RETURN(
      const std::unique_ptr<Engine> engine,
      Engine::Create(analysis, context, options.layout, options.fuse));
  const Program& program = engine->plan().program;
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> inputs,
                           engine->Allocate(program.inputs));
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                           engine->Allocate(program.outputs, &context));
  for (Tensor& input : inputs) {
    FillInput(input);
    STRIDER_ASSIGN_OR_RETURN(input, ToDevice(context, std::move(input)));
  }
  const std::vector<ConstTensorView> in(inputs.begin(), inputs.end());
  const std::vector<TensorView> out(outputs.begin(), outputs.end());

  Timing timing = DescribePlan(analysis, *engine, context);
  std::vector<double> step_ms(program.steps.size());
  const auto warm_up = [&]() -> absl::Status {
    STRIDER_RETURN_IF_ERROR(engine->Run(context, in, out));
    return context.Synchronize();
  };
  const auto measure = [&]() -> absl::Status {
    const Stopwatch watch;
    STRIDER_RETURN_IF_ERROR(
        engine->Run(context, in, out, absl::MakeSpan(step_ms)));
    // The host's clock would add the time that it takes to wake up.
    timing.whole.ms.push_back(
        context.device().is_gpu()
            ? std::accumulate(step_ms.begin(), step_ms.end(), 0.0)
            : 1000 * watch.seconds());
    timing.step_ms.push_back(step_ms);
    for (LayerTiming& layer : timing.layers) layer.usage.ms.push_back(0);
    for (size_t i = 0; i < step_ms.size(); ++i) {
      const int layer = program.steps[i].layer;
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
  timing.steps = DescribeSteps(analysis, engine->plan(), timing);
  timing.tensors = TensorLives(engine->plan());
  return timing;
}

}  // namespace strider::model
