// What each layer of a model costs, and where the time goes.
//
//   absl::StatusOr<Profile> costs = CountModel(model, {.view = View::kAll});
//   absl::StatusOr<Profile> times = TimeModel(model, context, {}, {.runs = 9});
//
// docs/models.md defines every field.

#ifndef STRIDER_MODEL_PROFILE_H_
#define STRIDER_MODEL_PROFILE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/context.h"
#include "strider/core/shape.h"
#include "strider/model/model.h"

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
};

// Times are in milliseconds, over the timed runs.
struct Measurement {
  double lat = 0;  // The median, with all that the row contains.
  double lat_min = 0;
  double lat_q1 = 0;  // The quartiles.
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

  int64_t mem_rw() const { return mem_r + mem_w; }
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
};

// Reads no weights and runs nothing.
absl::StatusOr<Profile> CountModel(const Model& model,
                                   const ProfileOptions& options = {});

// Also runs the model, on seeded inputs. If it has operators that Strider
// lacks, the error names them all.
absl::StatusOr<Profile> TimeModel(const Model& model, Context& context,
                                  const ProfileOptions& options = {},
                                  const TimingOptions& timing = {});

}  // namespace strider::model

#endif  // STRIDER_MODEL_PROFILE_H_
