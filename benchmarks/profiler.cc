// What tracing costs: for a scope, and to summarize and write a trace.

#include "strider/profiler/profiler.h"

#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "strider/benchmarks/build_note.h"
#include "strider/core/io/user_path.h"

namespace strider::profiler {
namespace {

bool any_failed = false;

bool Succeeded(const absl::Status& status, benchmark::State& state) {
  if (status.ok()) return true;
  any_failed = true;
  state.SkipWithError(std::string(status.message()).c_str());
  return false;
}

// A dropped event is cheaper than a recorded one, and would flatter the result.
absl::Status StopAndCount(Session& session, int64_t scopes) {
  absl::Status status = session.Stop();
  const Trace& trace = session.trace();
  if (static_cast<int64_t>(trace.spans.size()) != scopes ||
      trace.dropped_events != 0) {
    status.Update(absl::DataLossError(
        absl::StrCat("recorded ", trace.spans.size(), " scopes of ", scopes)));
  }
  return status;
}

void PlainScope() { const Scope scope("resnet.layer1"); }

void OperatorScope() {
  Scope scope("conv2d", Category::kOperator);
  if (scope.recording()) {
    scope.AddInput({1, 64, 56, 56}, "float32");
    scope.AddArg("weight", {64, 64, 3, 3});
    scope.AddArg("stride", {1, 1});
    scope.AddArg("groups", 1);
    scope.AddArg("backend", "native");
    scope.AddArg("kernel", "direct");
    scope.AddFlops(231'211'008);
  }
}

// Each batch has a new session, so the time includes getting fresh memory.
template <void (*Body)()>
void TimeScopes(benchmark::State& state, const SessionOptions& options,
                int64_t batch) {
  while (state.KeepRunningBatch(batch)) {
    state.PauseTiming();
    {
      absl::StatusOr<Session> session = Session::Start(options);
      if (!Succeeded(session.status(), state)) return;
      state.ResumeTiming();
      for (int64_t i = 0; i < batch; ++i) Body();
      state.PauseTiming();
      if (!Succeeded(StopAndCount(*session, batch), state)) return;
    }
    state.ResumeTiming();
  }
}

void ScopeOff(benchmark::State& state) {
  while (state.KeepRunningBatch(1000)) {
    for (int i = 0; i < 1000; ++i) {
      const Scope scope("resnet.layer1");
      benchmark::ClobberMemory();
    }
  }
}

void ScopeOn(benchmark::State& state) {
  TimeScopes<PlainScope>(state, {}, 1'000'000);
}

void ScopeOnWithArguments(benchmark::State& state) {
  TimeScopes<OperatorScope>(state, {.record_shapes = true, .with_flops = true},
                            100'000);
}

void ScopeOnWithStack(benchmark::State& state) {
  TimeScopes<PlainScope>(state, {.with_stack = true}, 10'000);
}

// For scale: a scope reads a clock twice.
void SteadyClockRead(benchmark::State& state) {
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(std::chrono::steady_clock::now());
  }
}

// Scopes with 100 names, in pairs of an outer and an inner.
void RecordEvents(int64_t count) {
  std::array<std::string, 100> names;
  for (size_t i = 0; i < names.size(); ++i) names[i] = absl::StrCat("layer", i);
  for (int64_t i = 0; i < count; i += 2) {
    const Scope outer(names[i % names.size()]);
    const Scope inner(names[(i + 1) % names.size()], Category::kOperator);
  }
}

// All from stopping the session to the text of the table.
void Summarize(benchmark::State& state) {
  while (state.KeepRunning()) {
    state.PauseTiming();
    absl::StatusOr<Session> session = Session::Start();
    if (!Succeeded(session.status(), state)) return;
    RecordEvents(state.range(0));
    state.ResumeTiming();
    if (!Succeeded(StopAndCount(*session, state.range(0)), state)) return;
    if (!Succeeded(session->KeyAverages().Table().status(), state)) return;
  }
}

void Write(benchmark::State& state) {
  absl::StatusOr<Session> session = Session::Start();
  if (!Succeeded(session.status(), state)) return;
  RecordEvents(state.range(0));
  if (!Succeeded(StopAndCount(*session, state.range(0)), state)) return;
  std::error_code ignored;
  const std::filesystem::path path =
      std::filesystem::temp_directory_path(ignored) /
      absl::StrCat("strider-", getpid(), ".pt.trace.json");
  while (state.KeepRunning()) {
    if (!Succeeded(ExportChromeTrace(session->trace(), path), state)) return;
    state.PauseTiming();
    std::filesystem::remove(path, ignored);
    state.ResumeTiming();
  }
}

void RegisterBenchmarks() {
  benchmark::RegisterBenchmark("ScopeOff", ScopeOff);
  if (!kTracingCompiledIn) return;
  benchmark::RegisterBenchmark("ScopeOn", ScopeOn);
  benchmark::RegisterBenchmark("ScopeOnWithArguments", ScopeOnWithArguments);
  benchmark::RegisterBenchmark("ScopeOnWithStack", ScopeOnWithStack);
  benchmark::RegisterBenchmark("SteadyClockRead", SteadyClockRead);
  for (auto* by_size : {benchmark::RegisterBenchmark("Summarize", Summarize),
                        benchmark::RegisterBenchmark("Write", Write)}) {
    by_size->Arg(250'000)->Arg(1'000'000)->Arg(4'000'000);
    by_size->Unit(benchmark::kMillisecond);
  }
}

}  // namespace
}  // namespace strider::profiler

int main(int argc, char** argv) {
  if (const absl::Status status = strider::EnterUsersDirectory();
      !status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  strider::profiler::RegisterBenchmarks();
  strider::bench::ExplainDebugWarning();
  const size_t run = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  const bool matched_nothing = run == 0;
  return matched_nothing || strider::profiler::any_failed ? 1 : 0;
}
