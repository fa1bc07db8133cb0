#include "strider/benchmarks/convolution/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "benchmark/benchmark.h"
#include "strider/benchmarks/build_note.h"
#include "strider/benchmarks/convolution/threads.h"
#include "strider/cli/common/terminal.h"
#include "strider/core/cpu.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"
#include "strider/measure/roofs.h"
#include "strider/measure/statistics.h"
#include "strider/report/table.h"

namespace strider::bench {
namespace {

// Stands in for Google Benchmark's console report, which our table replaces.
class ProgressReporter final : public benchmark::BenchmarkReporter {
 public:
  explicit ProgressReporter(size_t layers) : layers_(layers) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {
    line_.Show(absl::StrCat("Timed ", ++done_, " of ", layers_, " layers"));
  }
  void Finalize() override { line_.Show(""); }

 private:
  cli::ProgressLine line_;
  size_t layers_;
  size_t done_ = 0;
};

// Google Benchmark calls a benchmark several times, to find its iteration count
// and to repeat it. This keeps one layer's tensors and contenders alive in
// between.
class Runner {
 public:
  Runner(const Flags& flags, Context& context)
      : flags_(flags), context_(context), measured_(layers().size()) {}

  void Run(size_t layer, benchmark::State& state) {
    if (status_.ok()) status_ = At(layers()[layer].name, Measure(layer, state));
    if (!status_.ok())
      state.SkipWithError(std::string(status_.message()).c_str());
  }

  absl::StatusOr<Results> Finish() const {
    STRIDER_RETURN_IF_ERROR(status_);
    Results results = {flags_.settings.int8,
                       core_peak_ * std::min(context_.threads(), UsableCpus())};
    for (size_t i = 0; i < layers().size(); ++i) {
      if (measured_[i].empty()) continue;
      results.layers.push_back(
          {layers()[i], FastestOfEachBackend(measured_[i])});
    }
    return results;
  }

 private:
  const std::vector<Layer>& layers() const { return flags_.workload.layers; }

  // To Google Benchmark, an iteration is one call of the first contender.
  absl::Status Measure(size_t layer, benchmark::State& state) {
    if (!current_ || layer != current_layer_) {
      current_.reset();
      current_layer_ = layer;
      STRIDER_ASSIGN_OR_RETURN(
          current_, LayerBenchmark::Create(layers()[layer], flags_.settings,
                                           flags_.backends, context_));
    }
    std::vector<Measurement> measured;
    while (state.KeepRunningBatch(current_->calls_per_measurement())) {
      STRIDER_ASSIGN_OR_RETURN(const std::vector<Measurement> latest,
                               current_->Measure());
      const std::vector<double>& seconds = latest.front().seconds;
      const double mean = absl::c_accumulate(seconds, 0.0) /
                          static_cast<double>(seconds.size());
      state.SetIterationTime(
          mean * static_cast<double>(current_->calls_per_measurement()));
      Merge(latest, measured);
    }
    AwaitSleepingThreads();
    core_peak_ =
        std::max(core_peak_, SamplePeak(context_.isa(), flags_.settings.int8));
    Merge(measured, measured_[layer]);
    SetCounters(layers()[layer], FastestOfEachBackend(measured), state);
    return absl::OkStatus();
  }

  static void SetCounters(const Layer& layer,
                          const std::vector<Measurement>& backends,
                          benchmark::State& state) {
    std::vector<std::string> kernels;
    for (const Measurement& m : backends) {
      const double seconds = Median(m.seconds);
      state.counters[m.backend + "_ms"] = seconds * 1e3;
      state.counters[m.backend + "_gflops"] =
          layer.operations() / seconds / 1e9;
      state.counters[m.backend + "_error"] = m.error;
      kernels.push_back(m.kernel + (m.correct ? "" : " (WRONG)"));
    }
    state.SetLabel(absl::StrJoin(kernels, ", "));
  }

  const Flags& flags_;
  Context& context_;
  std::vector<std::vector<Measurement>> measured_;  // For each layer.
  std::optional<LayerBenchmark> current_;
  size_t current_layer_ = 0;
  double core_peak_ = 0;
  absl::Status status_;
};

// Google Benchmark would print its usage and exit with success.
[[noreturn]] void RefuseValue() {
  std::cerr
      << "conv: a --benchmark_ flag has a bad value: formats are console, "
         "json or csv, and time units ns, us, ms or s\n";
  std::exit(EXIT_FAILURE);
}

// Google Benchmark 1.7 refuses "0.5s", and 1.8 complains of "0.5". Its header
// has no version, but State::name() came with the suffix.
template <typename State = benchmark::State>
std::string MinTimeFlag(absl::string_view seconds) {
  constexpr bool kSuffix = requires(State state) { state.name(); };
  return absl::StrCat("--benchmark_min_time=", seconds, kSuffix ? "s" : "");
}

// Google Benchmark would run nothing for 0 repetitions, and call it a success.
absl::Status NormalizeNumber(std::string& flag) {
  const auto [name, value] = std::pair<std::string, std::string>(
      absl::StrSplit(flag, absl::MaxSplits('=', 1)));
  int count = 0;
  if (name == "--benchmark_repetitions" &&
      (!absl::SimpleAtoi(value, &count) || count < 1)) {
    return Invalid(flag + " is not a positive whole number");
  }
  if (name != "--benchmark_min_time") return absl::OkStatus();
  const absl::string_view number = absl::StripSuffix(value, "s");
  double seconds = 0;
  if (!absl::SimpleAtod(number, &seconds) || !std::isfinite(seconds) ||
      seconds < 0) {
    return Invalid(flag + " is not a number of seconds");
  }
  flag = MinTimeFlag(number);
  return absl::OkStatus();
}

absl::Status InitializeGoogleBenchmark(std::vector<std::string> arguments) {
  for (std::string& flag : arguments) {
    STRIDER_RETURN_IF_ERROR(NormalizeNumber(flag));
  }
  // Its own default of half a second would make the tour drag.
  if (std::getenv("BENCHMARK_MIN_TIME") == nullptr) {
    arguments.insert(arguments.begin(), MinTimeFlag("0.1"));
  }
  static char program[] = "conv";  // It keeps the pointer.
  std::vector<char*> argv = {program};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);
  benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
  benchmark::Initialize(&argc, argv.data(), RefuseValue);
  if (argc == 1) return absl::OkStatus();
  return Invalid("Google Benchmark does not accept ", argv[1],
                 "; --help lists the flags");
}

// Whether any flag may concern Google Benchmark's own report.
bool WantsOwnReport(const std::vector<std::string>& flags) {
  return !absl::c_all_of(flags, [](const std::string& flag) {
    return flag.starts_with("--benchmark_filter") ||
           flag.starts_with("--benchmark_min_") ||
           flag.starts_with("--benchmark_out");
  });
}

}  // namespace

absl::StatusOr<Outcome> RunBenchmarks(const Flags& flags, Context& context) {
  STRIDER_RETURN_IF_ERROR(InitializeGoogleBenchmark(flags.benchmark_flags));
  const std::vector<Layer>& layers = flags.workload.layers;
  Runner runner(flags, context);
  for (size_t i = 0; i < layers.size(); ++i) {
    // The name may go to Google Benchmark's own CSV.
    benchmark::RegisterBenchmark(
        NeverAFormula(TerminalSafe(layers[i].name)).c_str(),
        [&runner, i](benchmark::State& state) { runner.Run(i, state); })
        ->UseManualTime();
  }

  benchmark::BenchmarkReporter* reporter =
      benchmark::CreateDefaultDisplayReporter();
  const bool is_data =
      dynamic_cast<benchmark::ConsoleReporter*>(reporter) == nullptr;
  ProgressReporter progress(layers.size());
  if (!is_data && !WantsOwnReport(flags.benchmark_flags)) reporter = &progress;
  // If nothing matches, it has said so in its own words.
  ExplainDebugWarning();
  const size_t matched = benchmark::RunSpecifiedBenchmarks(reporter);
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  if (matched == 0) return absl::NotFoundError("");
  STRIDER_ASSIGN_OR_RETURN(Results results, runner.Finish());
  return Outcome{std::move(results), is_data};
}

}  // namespace strider::bench
