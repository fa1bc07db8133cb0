// What an implementation of convolution provides in order to be benchmarked.
// To add one, write its `create` function and give it a row in backends.cc.

#ifndef STRIDER_BENCHMARKS_CONVOLUTION_BACKEND_H_
#define STRIDER_BENCHMARKS_CONVOLUTION_BACKEND_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/benchmarks/convolution/problem.h"
#include "strider/core/context.h"
#include "strider/core/timer.h"

namespace strider::bench {

// One way to solve a problem, with all that can be done ahead already done.
struct Contender {
  using Step = std::function<absl::Status()>;

  std::string kernel;  // Unique among one backend's contenders.
  Step run;            // Only this is timed.

  // For one that keeps the output in memory of its own: these copy the
  // problem's output to it, and back.
  Step load_output = absl::OkStatus;
  Step store_output = absl::OkStatus;

  // For one on a GPU, where `run` only queues the work: its model and its
  // clock.
  std::string gpu;
  std::shared_ptr<internal::Timer> timer = std::make_shared<internal::Timer>();
};

using Contenders = absl::StatusOr<std::vector<Contender>>;

struct Backend {
  std::string name;

  // Offers one contender, or several of which the fastest counts. They use as
  // many threads as the context has, and may refer to both arguments. Null if
  // the backend is not linked.
  Contenders (*create)(Problem& problem, Context& context) = nullptr;

  // Whether its int8 must match the reference bit for bit. Others round in
  // their own way, and where they are wrong the table says so.
  bool exact_int8 = false;

  std::string build_flag;  // The one that links it.
};

// oneDNN at its best, as a peer. Only --config=onednn builds it.
Contenders CreateOneDnn(Problem& problem, Context& context);

// All of them, linked or not.
std::vector<Backend> AllBackends();

}  // namespace strider::bench

#endif  // STRIDER_BENCHMARKS_CONVOLUTION_BACKEND_H_
