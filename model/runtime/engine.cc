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
#include "strider/model/passes/passes.h"
#include "strider/model/runtime/module_scopes.h"
#include "strider/profiler/scope.h"

namespace strider::model {
namespace {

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
    if (view.layout() != plan.layout && !LayoutsAgree(type.shape)) {
      return Invalid(role, " ", i, " is ", LayoutName(view.layout()),
                     " but must be ", LayoutName(plan.layout));
    }
    STRIDER_RETURN_IF_ERROR(CheckView(role, view, device));
  }
  return absl::OkStatus();
}

template <typename View, typename Void>
void PointAt(View& view, Void* data) {
  view = View(data, view.dtype(), view.shape(), view.layout(), view.device());
}

void SetPrecision(Precision precision, Program& program) {
  for (Step& step : program.steps) {
    if (auto* conv = std::get_if<op::Conv>(&step.op))
      conv->options.precision = precision;
    if (auto* linear = std::get_if<op::Linear>(&step.op))
      linear->precision = precision;
  }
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

}  // namespace

Engine::Engine(const Graph& graph, Plan plan, Device device)
    : name_(graph.name),
      modules_(graph.modules),
      plan_(std::move(plan)),
      device_(device),
      launches_(plan_.program.steps.size()),
      extents_(plan_.program.inputs.size() + plan_.program.outputs.size()) {}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(
    const Analysis& analysis, const Context& context, Layout layout, bool fuse,
    Precision precision, absl::Span<const Tap> taps) {
  STRIDER_ASSIGN_OR_RETURN(Program written, ProgramOf(analysis));
  written = Inline(std::move(written));
  const size_t outputs = written.outputs.size();
  for (const Tap& tap : taps)
    std::ranges::copy(tap.values, std::back_inserter(written.outputs));
  if (fuse) written = Optimize(std::move(written), context.backend());
  written.outputs.resize(outputs);
  if (!taps.empty()) InsertTaps(taps, written);
  SetPrecision(precision, written);
  const bool nests = fuse && context.backend() == Backend::kNative;
  STRIDER_ASSIGN_OR_RETURN(Plan plan,
                           Plan::Of(std::move(written), layout, nests));
  std::unique_ptr<Engine> engine(
      new Engine(*analysis.graph, std::move(plan), context.device()));
  const Program& program = engine->plan_.program;
  std::vector<KernelMaker> on_gpu;
  if (context.device().is_gpu()) {
    STRIDER_ASSIGN_OR_RETURN(on_gpu, LowerToGpu(analysis, program));
  }
  STRIDER_ASSIGN_OR_RETURN(engine->arena_, context.backend_state().Allocate(
                                               engine->plan_.arena_bytes));
  for (size_t i = 0; i < engine->launches_.size(); ++i) {
    if (engine->plan_.memory[i].is_view) continue;
    const Step& step = program.steps[i];
    Launch& launch = engine->launches_[i];
    launch.name = "output";
    if (step.layer != kNoLayer) {
      launch.name = analysis.layers[step.layer].name;
      launch.module = analysis.layers[step.layer].module;
    }
    const auto* tap = step.As<op::Tap>();
    absl::StatusOr<Kernel> kernel =
        tap != nullptr ? KernelOf(taps[tap->number])
        : context.device().is_gpu()
            ? on_gpu[i](context)
            : LowerToCpu(step, program.TypesOf(step.inputs), context);
    STRIDER_RETURN_IF_ERROR(
        At("layer " + Quoted(launch.name),
           engine->Prepare(context, step, std::move(kernel), launch)));
  }
  return engine;
}

template <typename View>
void Engine::AddView(ValueId id, std::vector<View>& views,
                     std::vector<Borrowed<View>>& borrowed) {
  const TensorType& type = plan_.program.TypeOf(id);
  const Placement& placement = plan_.placements[id];
  const Storage& storage = plan_.storages[placement.storage];
  const bool own = storage.home == Storage::Home::kArena;
  views.emplace_back(
      own ? arena_.data() + storage.position + placement.offset : nullptr,
      type.dtype, type.shape, placement.layout, device_);
  if (!own) borrowed.push_back({&views.back(), &storage, placement.offset});
}

absl::Status Engine::Prepare(const Context& context, const Step& step,
                             absl::StatusOr<Kernel> kernel, Launch& launch) {
  STRIDER_ASSIGN_OR_RETURN(launch.kernel, std::move(kernel));
  if (WritesNothing(step)) launch.kernel.run = nullptr;
  // Borrowed views are found by address, so the vectors must not move.
  launch.in.reserve(step.inputs.size());
  launch.out.reserve(step.outputs.size());
  for (const ValueId id : step.inputs) {
    if (const Constant* constant = plan_.program.values[id].constant.get()) {
      if (!constants_.contains(constant)) {
        STRIDER_ASSIGN_OR_RETURN(Tensor tensor, constant->Load());
        STRIDER_ASSIGN_OR_RETURN(tensor, ToDevice(context, std::move(tensor)));
        constants_.emplace(constant, std::move(tensor));
      }
      launch.in.emplace_back(constants_.at(constant));
    } else {
      AddView(id, launch.in, borrowed_in_);
    }
  }
  for (const ValueId id : step.outputs) AddView(id, launch.out, borrowed_out_);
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

absl::Status Engine::CheckArguments(const Context& context,
                                    absl::Span<const ConstTensorView> inputs,
                                    absl::Span<const TensorView> outputs) {
  if (context.device() != device_) {
    return Invalid("the context is on ", context.device(), " but must be on ",
                   device_, ", for which the model was planned");
  }
  const Program& program = plan_.program;
  STRIDER_RETURN_IF_ERROR(
      CheckViews("input", inputs, program.inputs, plan_, device_));
  STRIDER_RETURN_IF_ERROR(
      CheckViews("output", outputs, program.outputs, plan_, device_));
  return CheckApart(inputs, outputs);
}

// In the order of their addresses, a tensor overlaps an earlier one only if it
// overlaps the one that reaches furthest. Inputs may overlap each other.
absl::Status Engine::CheckApart(absl::Span<const ConstTensorView> inputs,
                                absl::Span<const TensorView> outputs) {
  const auto view = [&](size_t i) {
    return i < inputs.size() ? inputs[i]
                             : ConstTensorView(outputs[i - inputs.size()]);
  };
  for (size_t i = 0; i < extents_.size(); ++i) {
    const ConstTensorView tensor = view(i);
    const auto begin = reinterpret_cast<uintptr_t>(tensor.raw_data());
    const int64_t bytes = BytesOf(tensor);
    extents_[i] = {begin, begin + bytes, i};
  }
  std::sort(extents_.begin(), extents_.end(),
            [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
  const auto role = [&](const Extent& extent) {
    return extent.argument < inputs.size() ? "input" : "output";
  };
  Extent furthest;
  Extent furthest_output;
  for (const Extent& next : extents_) {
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

absl::Status Engine::Run(Context& context,
                         absl::Span<const ConstTensorView> inputs,
                         absl::Span<const TensorView> outputs,
                         absl::Span<double> step_ms) {
  STRIDER_RETURN_IF_ERROR(CheckArguments(context, inputs, outputs));
  for (const auto& [view, storage, offset] : borrowed_in_) {
    const void* data = storage->home == Storage::Home::kInput
                           ? inputs[storage->position].raw_data()
                           : outputs[storage->position].raw_data();
    PointAt(*view, static_cast<const std::byte*>(data) + offset);
  }
  for (const auto& [view, storage, offset] : borrowed_out_) {
    PointAt(*view,
            static_cast<std::byte*>(outputs[storage->position].raw_data()) +
                offset);
  }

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
    if (whole.recording()) modules.Enter(launch.module);
    const profiler::Scope layer(launch.name);
    const absl::Status status = launch.kernel.run(
        {context, plan_.program.steps[i], launch.in, launch.out});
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
