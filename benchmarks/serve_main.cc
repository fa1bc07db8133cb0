// Loads one Session from several threads, as a server would:
//
//   serve MODEL.onnx CALLERS THREADS RUNS SHAPE...
//
// Each run takes one of the shapes at random, for the model's one input. After
// each tenth of the runs it prints their rate and the resident memory. It fails
// if two runs of a shape differ in any bit.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <random>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "strider/cli/common/shape_flag.h"
#include "strider/core/errors.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"
#include "strider/core/view_checks.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/graph/constant.h"
#include "strider/model/session.h"

namespace strider {
namespace {

double ResidentMiB() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGE_SIZE)) / 0x1p20;
}

class Load {
 public:
  Load(model::Session session, std::vector<Shape> shapes)
      : session_(std::move(session)),
        shapes_(std::move(shapes)),
        digests_(shapes_.size()) {
    for (const Shape& shape : shapes_)
      values_.resize(std::max<size_t>(values_.size(), shape.num_elements()));
    model::FillUniform("input", -1, 1, absl::MakeSpan(values_));
  }

  absl::Status Run(int callers, int runs) {
    const int end = next_ + runs;
    std::vector<absl::Status> outcomes(callers);
    std::vector<std::thread> threads;
    threads.reserve(callers);
    for (absl::Status& outcome : outcomes) {
      threads.emplace_back([&] {
        for (int run = 0; outcome.ok() && (run = next_++) < end;)
          outcome = Call(std::mt19937(run)() % shapes_.size());
      });
    }
    for (std::thread& thread : threads) thread.join();
    next_ = end;
    for (const absl::Status& outcome : outcomes)
      STRIDER_RETURN_IF_ERROR(outcome);
    return absl::OkStatus();
  }

 private:
  absl::Status Call(size_t shape) {
    const ConstTensorView input(values_.data(), shapes_[shape]);
    STRIDER_ASSIGN_OR_RETURN(const std::vector<Tensor> outputs,
                             session_.Run({input}));
    size_t digest = 1;
    for (const ConstTensorView output : outputs) {
      digest = 31 * digest + std::hash<std::string_view>()(std::string_view(
                                 static_cast<const char*>(output.raw_data()),
                                 BytesOf(output)));
    }
    const size_t earlier = digests_[shape].exchange(digest);
    if (earlier == 0 || earlier == digest) return absl::OkStatus();
    return absl::InternalError("two runs differ at " +
                               input.shape().ToString());
  }

  const model::Session session_;
  const std::vector<Shape> shapes_;
  std::vector<float> values_;
  std::vector<std::atomic<size_t>> digests_;  // By shape.
  std::atomic<int> next_{0};
};

absl::Status Main(const std::vector<std::string>& words) {
  int callers = 0;
  int threads = 0;
  int runs = 0;
  if (words.size() < 5 || !absl::SimpleAtoi(words[1], &callers) ||
      !absl::SimpleAtoi(words[2], &threads) ||
      !absl::SimpleAtoi(words[3], &runs)) {
    return Invalid("usage: serve MODEL.onnx CALLERS THREADS RUNS SHAPE...");
  }
  STRIDER_RETURN_IF_ERROR(CheckRange("CALLERS", callers, 1, 256));
  STRIDER_RETURN_IF_ERROR(CheckRange("RUNS", runs, 10, 1'000'000'000));
  std::vector<Shape> shapes;
  for (const std::string& word : absl::MakeSpan(words).subspan(4)) {
    STRIDER_ASSIGN_OR_RETURN(shapes.emplace_back(), cli::ParseShape(word));
  }
  STRIDER_RETURN_IF_ERROR(EnterUsersDirectory());
  STRIDER_ASSIGN_OR_RETURN(
      model::Session session,
      model::Session::FromFile(words[0], {.threads = threads}));
  Load load(std::move(session), std::move(shapes));
  std::printf("%10s %12s %13s\n", "runs", "runs/second", "resident MiB");
  const int part = runs / 10;
  for (int done = part; done <= 10 * part; done += part) {
    const Stopwatch watch;
    STRIDER_RETURN_IF_ERROR(load.Run(callers, part));
    std::printf("%10d %12.1f %13.1f\n", done, part / watch.seconds(),
                ResidentMiB());
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace strider

int main(int argc, char** argv) {
  const absl::Status status = strider::Main({argv + 1, argv + argc});
  if (status.ok()) return 0;
  std::fprintf(stderr, "serve: %s\n", std::string(status.message()).c_str());
  return 1;
}
