// Runs a model. For one run:
//
//   absl::StatusOr<std::vector<Tensor>> outputs =
//       RunModel(model, context, {image});
//
// For many, use a Session (session.h). An Executor is one plan of a session,
// for those who bring their own context: it has one shape and one caller, and
// also runs on a GPU. Its runs after the first allocate nothing.

#ifndef STRIDER_MODEL_EXECUTOR_H_
#define STRIDER_MODEL_EXECUTOR_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strider/core/context.h"
#include "strider/core/tensor.h"
#include "strider/model/model.h"
#include "strider/ops/conv_options.h"

namespace strider::model {

struct ExecutorOptions {
  // One for each input. By default the model's own, with a batch of 1 where
  // that is dynamic.
  std::vector<Shape> input_shapes;
  // Of the tensors that Run() takes and fills.
  Layout layout = Layout::kContiguous;
  // Whether a layer may do the work of its neighbours.
  bool fuse = true;
  // Of the convolutions and the products with constant weights.
  Precision precision = Precision::kFloat32;
};

// Move-only. It owns the memory between the layers, so one thread at a time may
// run it.
class Executor {
 public:
  // If the model has operators that Strider lacks, the error names them all. A
  // model whose sizes depend on the data is refused.
  static absl::StatusOr<Executor> Create(const Model& model,
                                         const Context& context,
                                         const ExecutorOptions& options = {});

  Executor(Executor&&) noexcept;
  Executor& operator=(Executor&&) noexcept;
  ~Executor();

  // Uninitialized tensors of the shapes, types and layout that Run() fills: on
  // the CPU, or on the device of `context`.
  absl::StatusOr<std::vector<Tensor>> AllocateOutputs() const;
  absl::StatusOr<std::vector<Tensor>> AllocateOutputs(
      const Context& context) const;

  // The context and the tensors are on the device that Create() was given. No
  // output may overlap an input or another output. A GPU only queues the work.
  absl::Status Run(Context& context, absl::Span<const ConstTensorView> inputs,
                   absl::Span<const TensorView> outputs);

 private:
  struct State;
  explicit Executor(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

struct RunOptions {
  // As in ExecutorOptions.
  bool fuse = true;
  Precision precision = Precision::kFloat32;
  bool prepack = false;  // As in SessionOptions. It gives an Executor's bits.
};

// The inputs are on the CPU, whatever the context's device, and so are the
// outputs, which are contiguous. Unlike an Executor, this also runs models in
// which sizes depend on the data; on a GPU, only on the values of integer
// inputs.
absl::StatusOr<std::vector<Tensor>> RunModel(
    const Model& model, Context& context,
    absl::Span<const ConstTensorView> inputs, const RunOptions& options = {});

}  // namespace strider::model

#endif  // STRIDER_MODEL_EXECUTOR_H_
