// What each layer of a model costs, and where the time goes.
//
//   absl::StatusOr<Profile> costs = CountModel(model, {.view = View::kAll});
//   absl::StatusOr<Profile> times = TimeModel(model, context, {}, {.runs = 9});
//
// docs/profiling-models.md and docs/models.md define the fields.

#ifndef STRIDER_MODEL_PROFILE_H_
#define STRIDER_MODEL_PROFILE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/dtype.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"
#include "strider/ops/conv_options.h"

namespace strider::model {

enum class View {
  kTape,  // The layers, in the order in which they run.
  kAll,   // The model, then each module followed by what it contains.
  kNode,  // The model alone.
};

struct ProfileOptions {
  // One for each input. By default the model's own, with a batch of 1, and a
  // notice, where that is dynamic.
  std::vector<Shape> input_shapes;
  View view = View::kTape;
  // Modules at this depth stand for what they contain. The model's is 0.
  std::optional<int> depth;
};

struct TimingProgress {
  bool warming_up = false;
  int done = 0;   // Runs of this phase.
  int total = 0;  // Falls if the budget runs short.
};

struct TimingOptions {
  int warmup = 5;
  int runs = 50;
  // Both counts are cut to fit, but not below 1. May be infinite.
  double budget_seconds = 30;
  bool fuse = true;
  // Of the model's inputs and outputs.
  Layout layout = Layout::kChannelsLast;
  // Called as each phase begins and after each run, outside the timing.
  std::function<void(const TimingProgress&)> on_progress;
  // If set, the CPU's pace is measured between the runs. Until enough of them
  // were undisturbed, more are made, for at most this long and within the
  // budget, and the calmest `runs` count. Profiles to be compared want this.
  std::optional<double> patience_seconds;
  Precision precision = Precision::kFloat32;  // As in ExecutorOptions.
};

// Times are in milliseconds, over the timed runs.
struct Measurement {
  double lat = 0;      // The median, with all that the row contains.
  double lat_min = 0;  // Of the runs that were repeated too.
  double lat_q1 = 0;   // The quartiles.
  double lat_q3 = 0;
  double net_lat = 0;           // The median, without the rows nested in it.
  double lat_percent = 0;       // net_lat's share of its column.
  double flops_per_second = 0;  // 0 if the row took no time.
  int64_t dev_mem_alloc = 0;
  int64_t dev_mem_delta = 0;
  // For a layer whose work, and so whose time, is in another: that one's name.
  std::string fused_into;
  // Of a layer that ran by itself. Not every layer names a kernel.
  std::string backend;
  std::string kernel;
};

// A layer, or a module with all that it contains.
struct Row {
  std::string name;
  std::string type;
  int depth = 0;
  bool is_module = false;
  // Without weights. Absent where an unknown operator hides the shape.
  std::vector<std::optional<Shape>> in_shapes;
  std::vector<std::optional<Shape>> out_shapes;
  int64_t params = 0;
  int64_t macs = 0;
  int64_t flops = 0;
  int64_t mem_r = 0;
  int64_t mem_w = 0;
  // The layers here whose macs, flops and bytes are unknown, and left out. For
  // a layer, 1 means "unknown"; for a module, any means "at least".
  int64_t unknown_layers = 0;
  std::optional<Measurement> measured;  // Set by TimeModel().
  // Of a layer that Strider does not know, `params` is only the float constants
  // that it reads, and so a lower bound.
  bool unknown_params = false;

  int64_t mem_rw() const { return mem_r + mem_w; }
};

// A kernel that a run launches, which does the work of the layers fused into
// its own too.
struct StepProfile {
  std::string layer;  // Whose time this is.
  std::string type;
  std::string backend;
  std::string kernel;
  bool int8 = false;  // Of its first input.
  int64_t macs = 0;
  int64_t flops = 0;
  int64_t bytes = 0;  // Of its inputs, weights and outputs, as it has them.
  double lat = 0;     // The median, in milliseconds.
};

// A layer's output, from the step that writes it to the last that holds it.
struct TensorLife {
  Shape shape;
  DType dtype = DType::kFloat32;
  int64_t bytes = 0;
  int first_step = 0;
  int last_step = 0;
};

// The speed of fixed loops between the runs, in bytes a second. It falls when
// something else takes a share of the processor.
struct Pace {
  double best = 0;      // Of reading the nearest cache.
  double held = 0;      // Likewise, around the calmest fifth of the runs.
  double exchange = 0;  // The best, between threads. 0 if there is only one.
  int repeated_runs = 0;
};

struct Profile {
  std::string name;
  Row total;  // The same in every view.
  std::vector<Row> layers;
  // Sentences for the user: an assumed batch size, unknown operators, runs cut.
  std::vector<std::string> notices;

  // Set by TimeModel(): the runs made, and the most bytes live at once in
  // layers' outputs.
  int warmup = 0;
  int runs = 0;
  int64_t peak_bytes = 0;
  // Also set by TimeModel(), and the same in every view.
  std::vector<StepProfile> steps;
  std::vector<TensorLife> tensors;
  std::optional<Pace> pace;  // See TimingOptions::patience_seconds.
};

// Reads no weights and runs nothing, so layers whose sizes depend on the data
// are unknown.
absl::StatusOr<Profile> CountModel(const Model& model,
                                   const ProfileOptions& options = {});

// Also runs the model, on seeded inputs, for which any sizes that depend on the
// data are given. If it has operators that Strider
// lacks, the error names them all.
absl::StatusOr<Profile> TimeModel(const Model& model, Context& context,
                                  const ProfileOptions& options = {},
                                  const TimingOptions& timing = {});

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILE_H_
