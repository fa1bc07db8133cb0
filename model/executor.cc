#include "strider/model/executor.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/analysis/input_types.h"
#include "strider/model/graph/errors.h"
#include "strider/model/runtime/engine.h"
#include "strider/model/runtime/staged_engine.h"

namespace strider::model {
namespace {

bool MayHoldShapes(DType dtype) {
  return dtype == DType::kInt64 || dtype == DType::kInt32;
}

// `graph` with the integers among `inputs` as constants. Removes those.
absl::StatusOr<Model> BakeIntegers(Graph graph,
                                   std::vector<ConstTensorView>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!MayHoldShapes(inputs[i].dtype())) continue;
    STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                             Tensor::CopyOf(inputs[i], Layout::kContiguous));
    graph.values[graph.inputs[i]].constant = ConstantOf(std::move(copy));
  }
  std::erase_if(graph.inputs, [&](ValueId id) {
    return graph.values[id].constant != nullptr;
  });
  std::erase_if(inputs, [](const ConstTensorView& input) {
    return MayHoldShapes(input.dtype());
  });
  return ModelAccess::ModelOf(std::move(graph));
}

// Takes the inputs to the context's GPU, and brings the outputs back.
absl::StatusOr<std::vector<Tensor>> RunOnGpu(
    const Graph& graph, Context& context, std::vector<ConstTensorView> inputs,
    const RunOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckInputs(graph, inputs));
  STRIDER_ASSIGN_OR_RETURN(const Model model, BakeIntegers(graph, inputs));
  STRIDER_ASSIGN_OR_RETURN(Executor executor,
                           Executor::Create(model, context,
                                            {.input_shapes = ShapesOf(inputs),
                                             .fuse = options.fuse,
                                             .precision = options.precision}));
  std::vector<Tensor> in;
  for (const ConstTensorView& input : inputs) {
    STRIDER_ASSIGN_OR_RETURN(Tensor copy, CopyToDevice(context, input));
    in.push_back(std::move(copy));
  }
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> outputs,
                           executor.AllocateOutputs());
  STRIDER_ASSIGN_OR_RETURN(std::vector<Tensor> out,
                           executor.AllocateOutputs(context));
  STRIDER_RETURN_IF_ERROR(
      executor.Run(context, std::vector<ConstTensorView>(in.begin(), in.end()),
                   std::vector<TensorView>(out.begin(), out.end())));
  for (size_t i = 0; i < out.size(); ++i) {
    STRIDER_RETURN_IF_ERROR(context.Copy(out[i], outputs[i]));
  }
  return outputs;
}

}  // namespace

struct Executor::State {
  std::unique_ptr<Engine> engine;
  Frame frame;
  // The native backend has fusions that XNNPACK lacks, so a run there needs
  // another engine. This is empty if there can be none.
  std::function<absl::StatusOr<Executor>(const Context&)> create_again;
};

Executor::Executor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Executor::Executor(Executor&&) noexcept = default;
Executor& Executor::operator=(Executor&&) noexcept = default;
Executor::~Executor() = default;

absl::StatusOr<Executor> Executor::Create(const Model& model,
                                          const Context& context,
                                          const ExecutorOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(
      const Analysis analysis,
      Analyze(ModelAccess::GraphOf(model), options.input_shapes));
  STRIDER_ASSIGN_OR_RETURN(
      std::unique_ptr<Engine> engine,
      Engine::Create(analysis, context,
                     {options.layout, options.fuse, options.precision}));
  if (analysis.waits()) {
    return Unsupported(
        "an Executor needs sizes that are known before the run, but they "
        "depend on the data at: ",
        absl::StrJoin(analysis.data_dependent, ", "),
        "; use a Session or RunModel()");
  }
  auto state = std::make_unique<State>(State{std::move(engine)});
  STRIDER_RETURN_IF_ERROR(state->engine->Reserve(context, state->frame));
  if (context.backend() == Backend::kNative &&
      std::ranges::count(LinkedBackends(), Backend::kXnnpack) > 0) {
    state->create_again = [=](const Context& other) {
      return Create(model, other, options);
    };
  }
  return Executor(std::move(state));
}

absl::StatusOr<std::vector<Tensor>> Executor::AllocateOutputs() const {
  return state_->engine->Allocate(state_->engine->plan().program.outputs);
}

absl::StatusOr<std::vector<Tensor>> Executor::AllocateOutputs(
    const Context& context) const {
  return state_->engine->Allocate(state_->engine->plan().program.outputs,
                                  &context);
}

absl::Status Executor::Run(Context& context,
                           absl::Span<const ConstTensorView> inputs,
                           absl::Span<const TensorView> outputs) {
  if (state_->create_again && context.backend() == Backend::kXnnpack) {
    STRIDER_ASSIGN_OR_RETURN(*this, state_->create_again(context));
  }
  return state_->engine->Run(context, state_->frame, inputs, outputs);
}

absl::StatusOr<std::vector<Tensor>> RunModel(
    const Model& model, Context& context,
    absl::Span<const ConstTensorView> inputs, const RunOptions& options) {
  const Graph& graph = ModelAccess::GraphOf(model);
  if (context.device().is_gpu()) {
    return RunOnGpu(graph, context, {inputs.begin(), inputs.end()}, options);
  }
  const StagedEngine engine(graph, {{.fuse = options.fuse,
                                     .precision = options.precision,
                                     .prepack = options.prepack}});
  Frame frame;
  return engine.Run(context, frame, inputs);
}

}  // namespace strider::model
