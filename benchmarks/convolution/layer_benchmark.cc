#include "strider/benchmarks/convolution/layer_benchmark.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "strider/benchmarks/convolution/threads.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/measure/statistics.h"
#include "strider/measure/turns.h"

namespace strider::bench {
namespace {

constexpr int kRounds = 5;
constexpr double kTurnSeconds = 0.005;
// Or one stall in a first call would stretch every turn of every contender.
constexpr double kMaxTurnSeconds = 0.1;
constexpr double kWarmUpSeconds = 0.002;
// Cold caches and sleeping threads cost a call this long nothing measurable.
constexpr double kLongCallSeconds = 0.05;
// A backend's contender that is this many times slower than its best cannot be
// the victim of noise, and is not worth timing.
constexpr double kHopeless = 2.5;
constexpr reference::Sample kSample = {.count = 4096};

// Seconds, by the clock of the contender's device.
absl::StatusOr<double> TimeCall(const Contender& contender) {
  STRIDER_RETURN_IF_ERROR(contender.timer->Start(1));
  STRIDER_RETURN_IF_ERROR(contender.run());
  STRIDER_RETURN_IF_ERROR(contender.timer->Lap());
  STRIDER_ASSIGN_OR_RETURN(const std::vector<double> ms,
                           contender.timer->LapMilliseconds());
  return ms[0] / 1000;
}

// Wakes the contender's threads and fills the caches with its data. Returns the
// shortest call.
absl::StatusOr<double> WarmUp(const Contender& contender) {
  STRIDER_ASSIGN_OR_RETURN(const auto seconds,
                           TakeTurns({{[&] { return TimeCall(contender); },
                                       {.seconds = kWarmUpSeconds}}},
                                     /*rounds=*/1));
  return std::ranges::min(seconds[0]);
}

}  // namespace

void Merge(const std::vector<Measurement>& more,
           std::vector<Measurement>& all) {
  for (const Measurement& next : more) {
    const auto known = absl::c_find_if(all, [&](const Measurement& other) {
      return other.backend == next.backend && other.kernel == next.kernel;
    });
    if (known == all.end()) {
      all.push_back(next);
    } else {
      absl::c_copy(next.seconds, std::back_inserter(known->seconds));
    }
  }
}

std::vector<Measurement> FastestOfEachBackend(
    const std::vector<Measurement>& all) {
  std::vector<Measurement> fastest;
  for (const Measurement& next : all) {
    const auto best = absl::c_find_if(fastest, [&](const Measurement& other) {
      return other.backend == next.backend;
    });
    if (best == fastest.end()) {
      fastest.push_back(next);
    } else if (Median(next.seconds) < Median(best->seconds)) {
      *best = next;
    }
  }
  return fastest;
}

absl::StatusOr<LayerBenchmark> LayerBenchmark::Create(
    const Layer& layer, const Settings& settings,
    absl::Span<const Backend> backends, Context& context) {
  STRIDER_ASSIGN_OR_RETURN(Problem problem, Problem::Create(layer, settings));
  LayerBenchmark benchmark(std::move(problem), context.threads());
  for (const Backend& backend : backends) {
    STRIDER_RETURN_IF_ERROR(
        At(backend.name, benchmark.AddBackend(backend, context)));
  }
  return benchmark;
}

absl::Status LayerBenchmark::AddBackend(const Backend& backend,
                                        Context& context) {
  STRIDER_ASSIGN_OR_RETURN(std::vector<Contender> contenders,
                           backend.create(*problem_, context));
  double best = INFINITY;
  for (Contender& contender : contenders) {
    STRIDER_ASSIGN_OR_RETURN(Entry entry, Check(backend, std::move(contender)));
    best = std::min(best, entry.estimate);
    entries_.push_back(std::move(entry));
  }
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.checked.backend == backend.name &&
           entry.estimate > kHopeless * best;
  });
  return absl::OkStatus();
}

absl::StatusOr<LayerBenchmark::Entry> LayerBenchmark::Check(
    const Backend& backend, Contender contender) {
  AwaitSleepingThreads();
  const SeparateCpus separate(threads_);
  problem_->ResetOutput();
  STRIDER_RETURN_IF_ERROR(contender.load_output());
  STRIDER_ASSIGN_OR_RETURN(double estimate, TimeCall(contender));
  STRIDER_RETURN_IF_ERROR(contender.store_output());

  STRIDER_ASSIGN_OR_RETURN(const Verdict verdict, problem_->Check(kSample));
  const bool peer_int8 = problem_->settings.int8 && !backend.exact_int8;
  if (!verdict.agrees && !peer_int8) {
    return absl::DataLossError(absl::StrCat(
        contender.kernel, " does not match the reference: ", verdict.details));
  }
  // Rounding in another order moves a result by one step at most.
  const bool correct = verdict.agrees || verdict.error <= 1;

  // A GPU's first call also plans, and loads the kernels.
  if (!contender.gpu.empty()) {
    STRIDER_ASSIGN_OR_RETURN(estimate, TimeCall(contender));
  }
  for (int i = 0; i < 2 && estimate < kLongCallSeconds; ++i) {
    STRIDER_ASSIGN_OR_RETURN(const double warm, WarmUp(contender));
    estimate = std::min(estimate, warm);
  }
  Measurement checked = {backend.name, contender.kernel, verdict.error, correct,
                         {},           contender.gpu};
  return Entry{std::move(contender), std::move(checked), estimate};
}

int64_t LayerBenchmark::CallsPerTurn(const Entry& entry) const {
  double turn = kTurnSeconds;
  for (const Entry& other : entries_) turn = std::max(turn, other.estimate);
  turn = std::min(turn, kMaxTurnSeconds);
  return std::max<int64_t>(1,
                           std::llround(turn / std::max(entry.estimate, 1e-7)));
}

int64_t LayerBenchmark::calls_per_measurement() const {
  return kRounds * CallsPerTurn(entries_.front());
}

absl::StatusOr<std::vector<Measurement>> LayerBenchmark::Measure() {
  std::vector<Candidate> candidates;
  std::vector<Measurement> results;
  for (const Entry& entry : entries_) {
    const auto warm_up = [&] {
      if (entries_.size() > 1) AwaitSleepingThreads();
      if (entry.estimate >= kLongCallSeconds) return absl::OkStatus();
      return WarmUp(entry.contender).status();
    };
    // On a busy machine, a call that waits for a second thread can become
    // thousands of times slower than its estimate.
    const TurnLength turn = {CallsPerTurn(entry), 2 * kMaxTurnSeconds};
    candidates.push_back(
        {[&] { return TimeCall(entry.contender); }, turn, warm_up});
    results.push_back(entry.checked);
  }
  const SeparateCpus separate(threads_);
  STRIDER_ASSIGN_OR_RETURN(auto seconds, TakeTurns(candidates, kRounds));
  for (size_t i = 0; i < results.size(); ++i)
    results[i].seconds = std::move(seconds[i]);
  return results;
}

}  // namespace strider::bench
