#include <deque>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strider/benchmarks/convolution/harness.h"
#include "strider/benchmarks/convolution/threads.h"
#include "strider/core/status_macros.h"
#include "strider/profiler/profiler.h"

namespace strider::bench {
namespace {

// One backend on one layer.
struct Job {
  std::string name;
  Problem* problem;
  const Backend* backend;
  std::string kernel;
  Contender::Step run;
};

absl::Status Prepare(std::vector<Job>& jobs, Context& context) {
  const profiler::Scope scope("prepare");
  for (Job& job : jobs) {
    job.run = nullptr;
    STRIDER_ASSIGN_OR_RETURN(const std::vector<Contender> contenders,
                             job.backend->create(*job.problem, context));
    for (const Contender& contender : contenders) {
      if (!job.run || contender.kernel == job.kernel) job.run = contender.run;
    }
  }
  return absl::OkStatus();
}

absl::Status RunAll(const std::vector<Job>& jobs) {
  const Backend* previous = jobs.back().backend;
  for (const Job& job : jobs) {
    if (std::exchange(previous, job.backend) != job.backend) {
      const profiler::Scope scope("let threads sleep");
      AwaitSleepingThreads();
    }
    const profiler::Scope scope(job.name);
    STRIDER_RETURN_IF_ERROR(job.run());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> Profile(const Flags& flags, const Results& results,
                                    Context& context) {
  std::deque<Problem> problems;
  for (const LayerResult& result : results.layers) {
    STRIDER_ASSIGN_OR_RETURN(Problem problem,
                             Problem::Create(result.layer, flags.settings));
    problems.push_back(std::move(problem));
  }
  std::vector<Job> jobs;
  for (size_t b = 0; b < flags.backends.size(); ++b) {
    const Backend& backend = flags.backends[b];
    for (size_t i = 0; i < problems.size(); ++i) {
      jobs.push_back(
          {absl::StrCat(problems[i].layer.name, " on ", backend.name),
           &problems[i], &backend, results.layers[i].backends[b].kernel});
    }
  }

  STRIDER_RETURN_IF_ERROR(Prepare(jobs, context));
  const SeparateCpus separate(context.threads());

  std::vector activities = {profiler::Activity::kCpu};
  for (const Measurement& measured : results.layers[0].backends) {
    if (!measured.gpu.empty()) activities.push_back(profiler::Activity::kCuda);
  }
  const auto& [folder, wait, warmup, active] = *flags.profile;
  STRIDER_ASSIGN_OR_RETURN(
      profiler::Session session,
      profiler::Session::Start(
          {.activities = activities,
           .schedule = profiler::Schedule{.wait = wait,
                                          .warmup = warmup,
                                          .active = active,
                                          .repeat = 1},
           .on_trace_ready = profiler::TensorBoardTraceHandler(folder),
           .record_shapes = true,
           .profile_memory = true,
           .with_stack = true,
           .with_flops = true}));
  for (int step = 0; step < wait + warmup + active; ++step) {
    // Weights are packed afresh in the first step that is kept, so that the
    // trace shows what that costs in time and memory, once.
    if (step == wait + warmup) STRIDER_RETURN_IF_ERROR(Prepare(jobs, context));
    STRIDER_RETURN_IF_ERROR(RunAll(jobs));
    STRIDER_RETURN_IF_ERROR(session.Step());
  }
  STRIDER_RETURN_IF_ERROR(session.Stop());
  STRIDER_ASSIGN_OR_RETURN(
      const std::string table,
      session.KeyAverages().Table({.sort_by = session.trace().with_cuda
                                                  ? "self_cuda_time_total"
                                                  : "self_cpu_time_total"}));
  return absl::StrCat(table, "\nThe trace is in ", folder, "\n");
}

}  // namespace strider::bench
