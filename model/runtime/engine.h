// A planned program with its kernels and memory: the inside of an Executor.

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
#include "strider/model/runtime/plan.h"

namespace strider::model {

// A look at some tensors in mid-run, as soon as all of them are there. They are
// not fused away, but neither are they kept any longer than that.
struct Tap {
  std::vector<ValueId> values;
  // Each is in either layout. What it changes, later steps will read.
  std::function<absl::Status(absl::Span<const TensorView>)> visit;
};

// For the layers of one stage, which for most models are all. Keeps no
// reference to the analysis or its graph.
class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Create(
      const Analysis& analysis, const Context& context, Layout layout,
      bool fuse, Precision precision = Precision::kFloat32,
      absl::Span<const Tap> taps = {});

  const Plan& plan() const { return plan_; }
  const Kernel& kernel(int step) const { return launches_[step].kernel; }

  // A step that is switched off leaves its outputs undefined.
  void Switch(int step, bool on) { launches_[step].on = on; }

  // Uninitialized tensors for `values`, the program's inputs or its outputs: on
  // the device of `context`, or without one on the CPU.
  absl::StatusOr<std::vector<Tensor>> Allocate(
      absl::Span<const ValueId> values, const Context* context = nullptr) const;

  // If `step_ms` is not empty, this waits for the device, and it receives each
  // step's time there.
  absl::Status Run(Context& context, absl::Span<const ConstTensorView> inputs,
                   absl::Span<const TensorView> outputs,
                   absl::Span<double> step_ms = {});

 private:
  // All that a step needs to run.
  struct Launch {
    Kernel kernel;  // Empty if the step is a view.
    std::vector<ConstTensorView> in;
    std::vector<TensorView> out;
    std::string name;
    int module = 0;
    bool on = true;

    bool runs() const { return on && kernel.run; }
  };

  // A view of a launch that points into the caller's memory.
  template <typename View>
  struct Borrowed {
    View* view;
    const Storage* storage;
    int64_t offset;
  };

  // The memory of an input, or from the inputs' count on, of an output.
  struct Extent {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    size_t argument = 0;
  };

  Engine(const Graph& graph, Plan plan, Device device);

  absl::Status Prepare(const Context& context, const Step& step,
                       absl::StatusOr<Kernel> kernel, Launch& launch);
  template <typename View>
  void AddView(ValueId id, std::vector<View>& views,
               std::vector<Borrowed<View>>& borrowed);
  absl::Status ReadTimes(internal::Timer& timer,
                         absl::Span<double> step_ms) const;
  absl::Status CheckArguments(const Context& context,
                              absl::Span<const ConstTensorView> inputs,
                              absl::Span<const TensorView> outputs);
  absl::Status CheckApart(absl::Span<const ConstTensorView> inputs,
                          absl::Span<const TensorView> outputs);

  std::string name_;
  ModuleTree modules_;
  Plan plan_;
  Device device_;
  Buffer arena_;
  absl::flat_hash_map<const Constant*, Tensor> constants_;
  std::vector<Launch> launches_;  // By step.
  std::vector<Borrowed<ConstTensorView>> borrowed_in_;
  std::vector<Borrowed<TensorView>> borrowed_out_;
  std::vector<Extent> extents_;  // Here, so that a run allocates nothing.
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_ENGINE_H_
