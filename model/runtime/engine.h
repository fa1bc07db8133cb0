// A planned program with its kernels: what a Session keeps for each shape.

#ifndef STRIDER_MODEL_RUNTIME_ENGINE_H_
#define STRIDER_MODEL_RUNTIME_ENGINE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/timer.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/cpu/kernel.h"
#include "strider/model/cpu/weight_store.h"
#include "strider/model/runtime/frame.h"
#include "strider/model/runtime/plan.h"

namespace strider::model {

// A look at some tensors in mid-run, as soon as all of them are there. They are
// not fused away, but neither are they kept any longer than that.
struct Tap {
  std::vector<ValueId> values;
  // Each is in either layout. What it changes, later steps will read.
  std::function<absl::Status(absl::Span<const TensorView>)> visit;
};

struct EngineOptions {
  Layout layout = Layout::kContiguous;  // Of the outputs, and of the inputs.
  bool fuse = true;
  Precision precision = Precision::kFloat32;
  bool prepack = true;           // See SessionOptions.
  WeightStore* store = nullptr;  // To share weights with other engines.
  // If not empty, those of the inputs.
  absl::Span<const Layout> input_layouts;
  absl::Span<const Tap> taps;
};

// For the layers of one stage, which for most models are all. Keeps no
// reference to the analysis or its graph. Many threads may run it at once.
class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Create(
      const Analysis& analysis, const Context& context,
      const EngineOptions& options);

  const Plan& plan() const { return plan_; }
  const Kernel& kernel(int step) const { return launches_[step].kernel; }

  // A step that is switched off leaves its outputs undefined.
  void Switch(int step, bool on) { launches_[step].on = on; }

  // Uninitialized tensors for `values`, the program's inputs or its outputs: on
  // the device of `context`, or without one on the CPU.
  absl::StatusOr<std::vector<Tensor>> Allocate(
      absl::Span<const ValueId> values, const Context* context = nullptr) const;

  // Grows the frame to suit this engine, as a run would.
  absl::Status Reserve(const Context& context, Frame& frame) const;

  // If `step_ms` is not empty, this waits for the device, and it receives each
  // step's time there.
  absl::Status Run(Context& context, Frame& frame,
                   absl::Span<const ConstTensorView> inputs,
                   absl::Span<const TensorView> outputs,
                   absl::Span<double> step_ms = {}) const;

 private:
  struct Launch {
    Kernel kernel;  // Empty if the step is a view.
    std::string name;
    int module = 0;
    bool on = true;

    bool runs() const { return on && kernel.run; }
  };

  Engine(const Graph& graph, Plan plan, Device device);

  absl::Status LoadConstants(const Context& context, const Step& step,
                             WeightStore& store);
  absl::Status CheckArguments(const Context& context, Frame& frame,
                              absl::Span<const ConstTensorView> inputs,
                              absl::Span<const TensorView> outputs) const;
  // Puts the step's tensors in the frame.
  void Point(const Step& step, Frame& frame,
             absl::Span<const ConstTensorView> inputs,
             absl::Span<const TensorView> outputs) const;
  absl::Status ReadTimes(internal::Timer& timer,
                         absl::Span<double> step_ms) const;

  std::string name_;
  ModuleTree modules_;
  Plan plan_;
  Device device_;
  absl::flat_hash_map<ValueId, std::shared_ptr<const Tensor>> constants_;
  std::vector<Launch> launches_;  // By step.
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_ENGINE_H_
