#include "strider/model/runtime/engine.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "strider/core/backend_state.h"
#include "strider/core/status_macros.h"
#include "strider/core/transfer.h"
#include "strider/core/view_checks.h"
#include "strider/model/cpu/lowering.h"
#include "strider/model/cuda/lowering.h"
#include "strider/model/graph/errors.h"
#include "strider/model/graph/recipe.h"
#include "strider/model/passes/passes.h"
#include "strider/model/runtime/module_scopes.h"
#include "strider/profiler/scope.h"

namespace strider::model {
namespace {

// Winograd, Strassen and AMX's floats take several times as long to pack as
// plain weights do. In one run, that is repaid by about this many uses of each.
constexpr int64_t kLeastUsesToRepayPacking = 512;

template <typename View>
absl::Status CheckViews(const char* role, absl::Span<const View> views,
                        absl::Span<const ValueId> values, const Plan& plan,
                        Device device) {
  if (views.size() != values.size()) {
    return Invalid("the model has ", values.size(), " ", role, "(s), not ",
                   views.size());
  }
  for (size_t i = 0; i < views.size(); ++i) {
    const View& view = views[i];
    const TensorType& type = plan.program.TypeOf(values[i]);
    if (view.dtype() != type.dtype || view.shape() != type.shape) {
      return Invalid(role, " ", i, " is ", view.dtype(), " ", view.shape(),
                     " but must be ", type.dtype, " ", type.shape);
    }
    const Layout layout = plan.placements[values[i]].layout;
    if (view.layout() != layout && !LayoutsAgree(type.shape)) {
      return Invalid(role, " ", i, " is ", LayoutName(view.layout()),
                     " but must be ", LayoutName(layout));
    }
    STRIDER_RETURN_IF_ERROR(CheckView(role, view, device));
  }
  return absl::OkStatus();
}

// In the order of their addresses, a tensor overlaps an earlier one only if it
// overlaps the one that reaches furthest. Inputs may overlap each other.
absl::Status CheckAllApart(std::vector<Frame::Extent>& extents,
                           absl::Span<const ConstTensorView> inputs,
                           absl::Span<const TensorView> outputs) {
  const auto view = [&](size_t i) {
    return i < inputs.size() ? inputs[i]
                             : ConstTensorView(outputs[i - inputs.size()]);
  };
  using Extent = Frame::Extent;
  extents.resize(inputs.size() + outputs.size());
  for (size_t i = 0; i < extents.size(); ++i) {
    const ConstTensorView tensor = view(i);
    const auto begin = reinterpret_cast<uintptr_t>(tensor.raw_data());
    const int64_t bytes = BytesOf(tensor);
    extents[i] = {begin, begin + bytes, i};
  }
  std::sort(extents.begin(), extents.end(),
            [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
  const auto role = [&](const Extent& extent) {
    return extent.argument < inputs.size() ? "input" : "output";
  };
  Extent furthest;
  Extent furthest_output;
  for (const Extent& next : extents) {
    const bool is_output = next.argument >= inputs.size();
    const Extent& rival = is_output ? furthest : furthest_output;
    if (next.begin < rival.end) {
      STRIDER_RETURN_IF_ERROR(CheckDisjoint(role(rival), view(rival.argument),
                                            role(next), view(next.argument)));
    }
    if (next.end > furthest.end) furthest = next;
    if (is_output && next.end > furthest_output.end) furthest_output = next;
  }
  return absl::OkStatus();
}

void ChooseArithmetic(const EngineOptions& options, Backend backend,
                      Step& step) {
  const Weights* weights = WeightsOf(step);
  const bool plain = !options.prepack && backend == Backend::kNative &&
                     weights != nullptr &&
                     step.cost.macs / kLeastUsesToRepayPacking <
                         weights->values->type.shape.num_elements();
  const auto choose = [&](auto& settings) {
    settings.precision = options.precision;
    if (plain) settings.algorithm = ConvAlgorithm::kDirect;
  };
  if (auto* conv = std::get_if<op::Conv>(&step.op)) choose(conv->options);
  if (auto* linear = std::get_if<op::Linear>(&step.op)) choose(*linear);
}

// Puts a step for each tap after the last one that writes any of its values.
void InsertTaps(absl::Span<const Tap> taps, Program& program) {
  std::vector<size_t> ready(program.values.size());  // After so many steps.
  for (size_t i = 0; i < program.steps.size(); ++i) {
    for (const ValueId id : program.steps[i].outputs) ready[id] = i + 1;
  }
  std::vector<std::vector<Step>> before(program.steps.size() + 1);
  for (int i = 0; i < std::ssize(taps); ++i) {
    size_t place = 0;
    for (const ValueId id : taps[i].values) place = std::max(place, ready[id]);
    const TensorType unused;  // The planner knows no step without an output.
    before[place].push_back({.op = op::Tap{i},
                             .output_types = {unused},
                             .inputs = taps[i].values,
                             .outputs = {program.AddValue(unused)}});
  }
  for (size_t i = 0; i < program.steps.size(); ++i)
    before[i].push_back(std::move(program.steps[i]));
  program.steps.clear();
  for (std::vector<Step>& steps : before)
    std::ranges::move(steps, std::back_inserter(program.steps));
}

Kernel KernelOf(const Tap& tap) {
  return {[visit = tap.visit](const KernelArgs& args) {
    std::vector<TensorView> views;
    for (const ConstTensorView& view : args.in) {
      views.emplace_back(const_cast<void*>(view.raw_data()), view.dtype(),
                         view.shape(), view.layout());
    }
    return visit(views);
  }};
}

// The weights then pass through memory that the last layer's have just left.
Kernel PackingAsItRuns(std::vector<TensorType> inputs) {
  return {[inputs = std::move(inputs)](const KernelArgs& args) -> absl::Status {
    WeightStore store;
    STRIDER_ASSIGN_OR_RETURN(
        const Kernel kernel,
        LowerToCpu(args.step, inputs, args.context, store));
    return kernel.run(args);
  }};
}

absl::StatusOr<Plan> PlanOf(const Analysis& analysis, const Context& context,
                            const EngineOptions& options) {
  const Backend backend = context.backend();
  STRIDER_ASSIGN_OR_RETURN(Program program, ProgramOf(analysis));
  program = Inline(std::move(program));
  const size_t outputs = program.outputs.size();
  for (const Tap& tap : options.taps)
    std::ranges::copy(tap.values, std::back_inserter(program.outputs));
  if (options.fuse) program = Optimize(std::move(program), backend);
  program.outputs.resize(outputs);
  if (!options.taps.empty()) InsertTaps(options.taps, program);
  for (Step& step : program.steps) ChooseArithmetic(options, backend, step);
  return Plan::Of(std::move(program), options.layout,
                  /*nests=*/options.fuse && backend == Backend::kNative,
                  options.input_layouts,
                  context.device().is_gpu()
                      ? GpuImageLayout(context, options.precision)
                      : Layout::kChannelsLast);
}

}  // namespace

Engine::Engine(const Graph& graph, Plan plan, Device device)
    : name_(graph.name),
      modules_(graph.modules),
      plan_(std::move(plan)),
      device_(device),
      launches_(plan_.program.steps.size()) {}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(
    const Analysis& analysis, const Context& context,
    const EngineOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(Plan plan, PlanOf(analysis, context, options));
  std::unique_ptr<Engine> engine(
      new Engine(*analysis.graph, std::move(plan), context.device()));
  const Program& program = engine->plan_.program;
  std::vector<KernelMaker> on_gpu;
  if (context.device().is_gpu()) {
    STRIDER_ASSIGN_OR_RETURN(on_gpu, LowerToGpu(analysis, program));
  }
  WeightStore own_store;
  WeightStore& store = options.store != nullptr ? *options.store : own_store;
  const auto lower = [&](size_t i) -> absl::StatusOr<Kernel> {
    const Step& step = program.steps[i];
    STRIDER_RETURN_IF_ERROR(engine->LoadConstants(context, step, store));
    if (const auto* tap = step.As<op::Tap>())
      return KernelOf(options.taps[tap->number]);
    if (context.device().is_gpu()) return on_gpu[i](context);
    if (!options.prepack && WeightsOf(step) != nullptr)
      return PackingAsItRuns(program.TypesOf(step.inputs));
    return LowerToCpu(step, program.TypesOf(step.inputs), context, store);
  };
  for (size_t i = 0; i < engine->launches_.size(); ++i) {
    if (engine->plan_.memory[i].is_view) continue;
    const Step& step = program.steps[i];
    Launch& launch = engine->launches_[i];
    launch.name = "output";
    if (step.layer != kNoLayer) {
      launch.name = analysis.layers[step.layer].name;
      launch.module = analysis.layers[step.layer].module;
    }
    absl::StatusOr<Kernel> kernel = lower(i);
    if (!kernel.ok())
      return At("layer " + Quoted(launch.name), kernel.status());
    launch.kernel = *std::move(kernel);
    if (WritesNothing(step)) launch.kernel.run = nullptr;
  }
  return engine;
}

absl::Status Engine::LoadConstants(const Context& context, const Step& step,
                                   WeightStore& store) {
  for (const ValueId id : step.inputs) {
    const ConstantPtr& constant = plan_.program.values[id].constant;
    if (!constant) continue;
    const auto load = [&]() -> absl::StatusOr<Tensor> {
      STRIDER_ASSIGN_OR_RETURN(Tensor tensor, constant->Load());
      return ToDevice(context, std::move(tensor));
    };
    STRIDER_ASSIGN_OR_RETURN(
        constants_[id], store.Get<Tensor>(RecipeOf("tensor", constant), load));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> Engine::Allocate(
    absl::Span<const ValueId> values, const Context* context) const {
  std::vector<Tensor> tensors;
  for (const ValueId id : values) {
    const TensorType& type = plan_.program.TypeOf(id);
    STRIDER_ASSIGN_OR_RETURN(
        Tensor tensor,
        context != nullptr
            ? context->Allocate(type.dtype, type.shape, plan_.layout)
            : Tensor::Allocate(type.dtype, type.shape, plan_.layout));
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

absl::Status Engine::CheckArguments(
    const Context& context, Frame& frame,
    absl::Span<const ConstTensorView> inputs,
    absl::Span<const TensorView> outputs) const {
  if (context.device() != device_) {
    return Invalid("the context is on ", context.device(), " but must be on ",
                   device_, ", for which the model was planned");
  }
  const Program& program = plan_.program;
  STRIDER_RETURN_IF_ERROR(
      CheckViews("input", inputs, program.inputs, plan_, device_));
  STRIDER_RETURN_IF_ERROR(
      CheckViews("output", outputs, program.outputs, plan_, device_));
  return CheckAllApart(frame.extents, inputs, outputs);
}

absl::Status Engine::Reserve(const Context& context, Frame& frame) const {
  if (frame.arena.size() >= plan_.arena_bytes) return absl::OkStatus();
  frame.arena = Buffer();  // Never hold the old and the new at once.
  STRIDER_ASSIGN_OR_RETURN(frame.arena,
                           context.backend_state().Allocate(plan_.arena_bytes));
  return absl::OkStatus();
}

void Engine::Point(const Step& step, Frame& frame,
                   absl::Span<const ConstTensorView> inputs,
                   absl::Span<const TensorView> outputs) const {
  const auto add = [&](ValueId id, auto& views) {
    const Placement& placement = plan_.placements[id];
    const auto& [home, position, bytes] = plan_.storages[placement.storage];
    // No step writes to an input.
    void* start = home == Storage::Home::kArena ? frame.arena.data() + position
                  : home == Storage::Home::kOutput
                      ? outputs[position].raw_data()
                      : const_cast<void*>(inputs[position].raw_data());
    const TensorType& type = plan_.program.TypeOf(id);
    views.emplace_back(static_cast<std::byte*>(start) + placement.offset,
                       type.dtype, type.shape, placement.layout, device_);
  };
  frame.in.clear();
  frame.out.clear();
  for (const ValueId id : step.inputs) {
    if (plan_.program.values[id].constant) {
      frame.in.emplace_back(*constants_.at(id));
    } else {
      add(id, frame.in);
    }
  }
  for (const ValueId id : step.outputs) add(id, frame.out);
}

absl::Status Engine::Run(Context& context, Frame& frame,
                         absl::Span<const ConstTensorView> inputs,
                         absl::Span<const TensorView> outputs,
                         absl::Span<double> step_ms) const {
  STRIDER_RETURN_IF_ERROR(CheckArguments(context, frame, inputs, outputs));
  STRIDER_RETURN_IF_ERROR(Reserve(context, frame));
  const profiler::Scope whole(name_);
  ModuleScopes modules(modules_);
  // Each step ends where the next begins, so that no time is left out.
  std::unique_ptr<internal::Timer> timer;
  if (!step_ms.empty()) {
    timer = context.backend_state().NewTimer();
    STRIDER_RETURN_IF_ERROR(timer->Start(launches_.size()));
  }
  for (size_t i = 0; i < launches_.size(); ++i) {
    const Launch& launch = launches_[i];
    if (!launch.runs()) continue;
    if (frame.cancelled != nullptr && (*frame.cancelled)())
      return absl::CancelledError("the run was cancelled");
    if (whole.recording()) modules.Enter(launch.module);
    const profiler::Scope layer(launch.name);
    const Step& step = plan_.program.steps[i];
    Point(step, frame, inputs, outputs);
    const absl::Status status =
        launch.kernel.run({context, step, frame.in, frame.out});
    if (!status.ok()) return At("layer " + Quoted(launch.name), status);
    if (timer) STRIDER_RETURN_IF_ERROR(timer->Lap());
  }
  return timer ? ReadTimes(*timer, step_ms) : absl::OkStatus();
}

absl::Status Engine::ReadTimes(internal::Timer& timer,
                               absl::Span<double> step_ms) const {
  STRIDER_ASSIGN_OR_RETURN(const std::vector<double> laps,
                           timer.LapMilliseconds());
  auto lap = laps.begin();
  for (size_t i = 0; i < launches_.size(); ++i) {
    if (launches_[i].runs()) step_ms[i] = *lap++;
  }
  return absl::OkStatus();
}

}  // namespace strider::model
