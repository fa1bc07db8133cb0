// Times the observers, and plain reading beside them. See docs/observers.md.

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "strider/benchmarks/build_note.h"
#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/io/user_path.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/status_macros.h"
#include "strider/measure/roofs.h"
#include "strider/measure/statistics.h"
#include "strider/measure/stopwatch.h"
#include "strider/measure/turns.h"
#include "strider/observers/catalog.h"
#include "strider/observers/observer.h"
#include "strider/report/table.h"

#if STRIDER_LINKS_CUDA
#include "strider/benchmarks/gpu_observers.h"
#endif

namespace strider {
namespace {

enum class Timed { kObserveAndQParams, kObserve, kQParams };

struct Subject {
  const char* name;
  ObserverKind kind;
  Timed timed = Timed::kObserveAndQParams;
};

constexpr Subject kSubjects[] = {
    {"MinMaxObserver", ObserverKind::kMinMax},
    {"MovingAverageMinMaxObserver", ObserverKind::kMovingAverage},
    {"PerChannelMinMaxObserver", ObserverKind::kPerChannel},
    {"MovingAveragePerChannelMinMaxObserver",
     ObserverKind::kMovingAveragePerChannel},
    {"HistogramObserver", ObserverKind::kHistogram, Timed::kObserve},
    {"HistogramObserverCalculateQparams", ObserverKind::kHistogram,
     Timed::kQParams},
};

std::vector<Shape> Shapes(const std::string& tag, bool histogram) {
  std::vector<Shape> shapes;
  if (tag != "long") shapes.push_back({3, 512, 512});
  if (tag == "short") return shapes;
  for (const int c : histogram ? std::vector{1, 3, 8} : std::vector{32, 64}) {
    for (const int m : {256, 1024}) {
      for (const int n : {256, 1024}) shapes.push_back({c, m, n});
    }
  }
  return shapes;
}

std::string CaseName(const char* subject, const Shape& shape,
                     const char* variant, const char* device = "cpu") {
  return absl::StrCat(subject, "/C:", shape[0], "/M:", shape[1],
                      "/N:", shape[2], "/", variant, "/", device);
}

// Each subject, with each size of the tag and each scheme that suits it.
void ForEachCase(const std::string& tag, const float* values,
                 absl::FunctionRef<void(const Subject&, const SchemeEntry&,
                                        const ConstTensorView& batch)>
                     visit) {
  for (const Subject& subject : kSubjects) {
    const KindEntry& kind = *Find(kObserverKinds, subject.kind);
    for (const Shape& shape : Shapes(tag, kind.histogram)) {
      for (const SchemeEntry& scheme : kQSchemes) {
        if (scheme.per_channel != kind.per_channel) continue;
        visit(subject, scheme, {values, shape});
      }
    }
  }
}

// tools/time_observers.py gives PyTorch the same values.
absl::StatusOr<Tensor> UniformValues(int64_t size) {
  STRIDER_ASSIGN_OR_RETURN(Tensor values,
                           Tensor::Allocate(DType::kFloat32, {size}));
  std::mt19937 random(1);
  for (float& value : values.elements<float>()) {
    value = static_cast<float>(random() >> 8) * 0x1p-24F;
  }
  return values;
}

// The library's own rates are per second of one thread's CPU time, unless it
// may add "/real_time" to the name.
absl::Status Time(benchmark::State& state, const Shape& shape,
                  absl::FunctionRef<absl::Status()> step) {
  // The last cache takes several passes to settle on data of about its size.
  const int64_t warm_ups =
      std::clamp<int64_t>((1 << 26) / shape.num_elements(), 1, 8);
  for (int64_t i = 0; i < warm_ups; ++i) STRIDER_RETURN_IF_ERROR(step());
  const Stopwatch watch;
  while (state.KeepRunning()) STRIDER_RETURN_IF_ERROR(step());
  state.counters["bytes_per_second"] = static_cast<double>(state.iterations()) *
                                       shape.num_elements() * sizeof(float) /
                                       watch.seconds();
  return absl::OkStatus();
}

absl::Status Step(Context& context, const Subject& subject,
                  const ConstTensorView& batch, Observer& observer) {
  if (subject.timed != Timed::kQParams) {
    STRIDER_RETURN_IF_ERROR(observer.Observe(context, batch));
  }
  if (subject.timed != Timed::kObserve) {
    Quantization quantization = observer.CalculateQParams();
    benchmark::DoNotOptimize(quantization);
  }
  return absl::OkStatus();
}

absl::Status TimeObserver(benchmark::State& state, Context& context,
                          const Subject& subject, QScheme qscheme,
                          const ConstTensorView& batch) {
  STRIDER_ASSIGN_OR_RETURN(
      Observer observer, Observer::Create(subject.kind, {.qscheme = qscheme}));
  STRIDER_RETURN_IF_ERROR(observer.Observe(context, batch));
  return Time(state, batch.shape(),
              [&] { return Step(context, subject, batch, observer); });
}

// A sample is the seconds for one step, over some milliseconds of them in a
// settled cache.
Candidate Repeating(const Shape& shape,
                    const std::function<absl::Status()>& step) {
  const int64_t steps = CeilDiv(1 << 26, shape.num_elements());
  const auto sample = [=]() -> absl::StatusOr<double> {
    for (int64_t i = 0; i < steps / 2; ++i) STRIDER_RETURN_IF_ERROR(step());
    const Stopwatch watch;
    for (int64_t i = 0; i < steps; ++i) STRIDER_RETURN_IF_ERROR(step());
    return watch.seconds() / steps;
  };
  return {sample, {.samples = 1}};
}

// Bandwidth drifts from second to second on a shared machine, so each turn of
// the observer is compared with the faster read loop's turn just before it.
absl::StatusOr<Table::Row> AgainstReading(Context& context,
                                          const Subject& subject,
                                          const ConstTensorView& batch) {
  constexpr int kRounds = 11;
  const Shape& shape = batch.shape();
  const ReadKernels& kernels = KernelsFor<ReadKernels>(context.isa());
  STRIDER_ASSIGN_OR_RETURN(Observer observer, Observer::Create(subject.kind));
  const auto read = [&](ReadKernel kernel) {
    return Repeating(shape, [&, kernel] {
      return ReadInParallel(context, kernel, batch.elements<float>());
    });
  };
  const auto step = [&] { return Step(context, subject, batch, observer); };
  STRIDER_ASSIGN_OR_RETURN(
      const auto seconds,
      TakeTurns({read(kernels.one_stream), read(kernels.four_streams),
                 Repeating(shape, step)},
                kRounds));
  std::vector<double> bandwidths;
  std::vector<double> shares;
  for (int round = 0; round < kRounds; ++round) {
    const double reading = std::min(seconds[0][round], seconds[1][round]);
    bandwidths.push_back(shape.num_elements() * sizeof(float) / reading);
    shares.push_back(reading / seconds[2][round]);
  }
  return Table::Row{subject.name, shape.ToString(),
                    Cell::Fixed(Median(bandwidths) / 1e9, 1),
                    Cell::Fixed(100 * Median(shares), 0)};
}

absl::Status PrintBandwidthShares(Context& context, const float* values,
                                  const std::vector<Shape>& shapes) {
  Table table(
      {{"observer", Align::kLeft}, {"shape"}, {"read[GB/s]"}, {"share[%]"}});
  for (const Shape& shape : shapes) {
    for (const Subject& subject : kSubjects) {
      if (subject.timed != Timed::kObserveAndQParams) continue;
      STRIDER_ASSIGN_OR_RETURN(
          const Table::Row row,
          AgainstReading(context, subject, {values, shape}));
      STRIDER_RETURN_IF_ERROR(table.AddRow(row));
    }
  }
  std::cout << RenderText(table);
  return absl::OkStatus();
}

absl::Status Run(const std::string& tag, int threads, bool bandwidth) {
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  STRIDER_ASSIGN_OR_RETURN(Context context,
                           Context::Create({.threads = threads}));
  // Every case reads the start of the largest one's values.
  const std::vector<Shape> min_max_shapes = Shapes(tag, /*histogram=*/false);
  STRIDER_ASSIGN_OR_RETURN(const Tensor values,
                           UniformValues(min_max_shapes.back().num_elements()));
  if (bandwidth) {
    return PrintBandwidthShares(context, values.data<float>(), min_max_shapes);
  }

  absl::Status result;
  const auto add =
      [&](const std::string& name,
          const std::function<absl::Status(benchmark::State&)>& run) {
        return benchmark::RegisterBenchmark(
                   name.c_str(),
                   [&result, run](benchmark::State& state) {
                     const absl::Status status = run(state);
                     if (!status.ok())
                       state.SkipWithError(status.ToString().c_str());
                     result.Update(status);
                   })
            ->Unit(benchmark::kMicrosecond);
      };

  const ReadKernels& kernels = KernelsFor<ReadKernels>(context.isa());
  for (const Shape& shape : min_max_shapes) {
    const ConstTensorView batch(values.data<float>(), shape);
    const auto add_reading = [&](const char* variant, ReadKernel read) {
      add(CaseName("ReadBandwidth", shape, variant),
          [&context, read, batch](benchmark::State& state) {
            return Time(state, batch.shape(), [&] {
              return ReadInParallel(context, read, batch.elements<float>());
            });
          });
    };
    add_reading("one_stream", kernels.one_stream);
    add_reading("four_streams", kernels.four_streams);
  }
  const auto add_on_cpu = [&](const Subject& subject, const SchemeEntry& scheme,
                              const ConstTensorView& batch) {
    add(CaseName(subject.name, batch.shape(), scheme.name),
        [&context, subject, scheme, batch](benchmark::State& state) {
          return TimeObserver(state, context, subject, scheme.value, batch);
        });
  };
  ForEachCase(tag, values.data<float>(), add_on_cpu);
#if STRIDER_LINKS_CUDA
  absl::StatusOr<Context> gpu =
      Context::Create({.threads = 1, .backend = Backend::kCuda});
  const auto add_on_gpu = [&](const Subject& subject, const SchemeEntry& scheme,
                              const ConstTensorView& batch) {
    if (Find(kObserverKinds, subject.kind)->histogram) return;
    add(CaseName(subject.name, batch.shape(), scheme.name, "cuda"),
        [&gpu, subject, scheme, batch](benchmark::State& state) {
          return TimeOnGpu(state, *gpu, subject.kind, scheme.value, batch);
        })
        ->UseManualTime();
  };
  if (absl::IsUnavailable(gpu.status())) {
    std::cerr << "observers: no cuda cases, as " << gpu.status().message()
              << "\n";
  } else {
    STRIDER_RETURN_IF_ERROR(gpu.status());
    ForEachCase(tag, values.data<float>(), add_on_gpu);
  }
#endif
  benchmark::AddCustomContext("isa", IsaName(context.isa()));
  benchmark::AddCustomContext("threads", absl::StrCat(context.threads()));
  bench::ExplainDebugWarning();
  if (benchmark::RunSpecifiedBenchmarks() == 0) {
    return Invalid("--benchmark_filter matches no case of --tag ", tag);
  }
  return result;
}

}  // namespace
}  // namespace strider

int main(int argc, char** argv) {
  CLI::App app("Times the quantization observers.", "observers");
  app.footer(
      "Google Benchmark's flags work too, such as --benchmark_filter=REGEX.");
  app.allow_extras();
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return absl::StrCat("observers: ", error.what(), "\n");
  });
  std::string tag = "short";
  int threads = 1;
  bool bandwidth = false;
  app.add_option("--tag", tag, "Which sizes to time")
      ->check(CLI::IsMember({"short", "long", "all"}))
      ->capture_default_str();
  app.add_option("--threads", threads, "Threads; 0 means one for each CPU")
      ->capture_default_str();
  app.add_flag("--bandwidth", bandwidth,
               "Print only the min/max observers' share of the read bandwidth");
  CLI11_PARSE(app, argc, argv);

  std::vector<std::string> rest = app.remaining();
  std::vector<char*> arguments = {argv[0]};
  for (std::string& argument : rest) arguments.push_back(argument.data());
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) {
    return EXIT_FAILURE;
  }
  const absl::Status status = strider::Run(tag, threads, bandwidth);
  benchmark::Shutdown();
  if (!status.ok()) std::cerr << "observers: " << status.message() << "\n";
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
