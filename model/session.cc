#include "strider/model/session.h"

#include <algorithm>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/core/thread_pool.h"
#include "strider/model/analysis/analysis.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/import.h"
#include "strider/model/onnx/summary.h"
#include "strider/model/runtime/staged_engine.h"

namespace strider::model {
namespace {

TensorInfo InfoOf(const std::string& name, const DeclaredType& type) {
  TensorInfo info = {name, type.dtype, std::nullopt, type.is_float16};
  if (!type.axes) return info;
  info.axes.emplace();
  for (const DeclaredAxis& axis : *type.axes)
    info.axes->push_back({axis.fixed ? axis.size : std::nullopt, axis.symbol});
  return info;
}

std::vector<TensorInfo> InputsOf(const Graph& graph) {
  std::vector<TensorInfo> inputs;
  inputs.reserve(graph.inputs.size());
  for (const ValueId id : graph.inputs)
    inputs.push_back(InfoOf(graph.values[id].name, *graph.values[id].declared));
  return inputs;
}

// One that is not declared has the element type that the default shapes give.
std::vector<TensorInfo> OutputsOf(const Graph& graph) {
  std::vector<TensorInfo> outputs;
  std::optional<absl::StatusOr<Analysis>> analysis;
  for (const auto& [name, id] : graph.outputs) {
    std::optional<DeclaredType> type = graph.values[id].declared;
    if (!type) {
      if (!analysis) analysis = Analyze(graph, {});
      const bool known = analysis->ok() && (*analysis)->values[id].type;
      type = {known ? (*analysis)->values[id].type->dtype : DType::kFloat32};
    }
    outputs.push_back(InfoOf(name, *type));
  }
  return outputs;
}

absl::StatusOr<std::vector<ConstTensorView>> InOrder(
    absl::Span<const NamedInput> given, const std::vector<TensorInfo>& wanted) {
  const auto refuse = [&](std::string_view name, const char* mistake) {
    const auto quote = [](std::string* out, const TensorInfo& input) {
      *out += Quoted(input.name);
    };
    return Invalid(
        "input ", Quoted(std::string(name)), mistake, "; the model takes ",
        wanted.empty() ? "none" : absl::StrJoin(wanted, ", ", quote));
  };
  std::vector<const ConstTensorView*> found(wanted.size());
  for (const auto& [name, tensor] : given) {
    const size_t i =
        std::ranges::find(wanted, name, &TensorInfo::name) - wanted.begin();
    if (i == wanted.size()) return refuse(name, " is unknown");
    if (found[i] != nullptr) return refuse(name, " is given twice");
    found[i] = &tensor;
  }
  std::vector<ConstTensorView> views;
  views.reserve(found.size());
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i] == nullptr) return refuse(wanted[i].name, " is missing");
    views.push_back(*found[i]);
  }
  return views;
}

}  // namespace

class Session::State {
 public:
  State(const Model& model, const SessionOptions& options,
        std::unique_ptr<ThreadPool> pool)
      : model(model),
        inputs(InputsOf(graph())),
        outputs(OutputsOf(graph())),
        metadata(MetadataOf(wire::Message(graph().uninterpreted_model))),
        engine_(graph(), {{.precision = options.precision,
                           .prepack = options.prepack,
                           .store = &store_},
                          options.max_plans}),
        pool_(std::move(pool)) {}

  absl::StatusOr<std::vector<Tensor>> Run(
      absl::Span<const ConstTensorView> in,
      std::optional<absl::Span<const TensorView>> out,
      const Cancelled& cancelled) {
    STRIDER_ASSIGN_OR_RETURN(std::unique_ptr<Caller> caller, TakeCaller());
    const absl::Cleanup give_back = [&] {
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(caller));
    };
    caller->frame.cancelled = cancelled ? &cancelled : nullptr;
    return engine_.Run(caller->context, caller->frame, in, out);
  }

  const Model model;
  const std::vector<TensorInfo> inputs;
  const std::vector<TensorInfo> outputs;
  const std::map<std::string, std::string> metadata;

 private:
  // What each of the runs that overlap needs for itself.
  struct Caller {
    Context context;
    Frame frame;
  };

  const Graph& graph() const { return ModelAccess::GraphOf(model); }

  // The one that was used last, whose memory is the likeliest to be in a cache.
  absl::StatusOr<std::unique_ptr<Caller>> TakeCaller() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      STRIDER_ASSIGN_OR_RETURN(Context context,
                               Context::Create({.workers = pool_.get()}));
      idle_.reserve(++callers_);
      return std::make_unique<Caller>(Caller{std::move(context)});
    }
    std::unique_ptr<Caller> caller = std::move(idle_.back());
    idle_.pop_back();
    return caller;
  }

  WeightStore store_{/*rereads=*/true};
  const StagedEngine engine_;
  const std::unique_ptr<ThreadPool> pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Caller>> idle_;
  size_t callers_ = 0;
};

absl::StatusOr<Session> Session::Create(const Model& model,
                                        const SessionOptions& options) {
  STRIDER_RETURN_IF_ERROR(CheckAtLeast("max_plans", options.max_plans, 1));
  STRIDER_RETURN_IF_ERROR(CheckRunnable(ModelAccess::GraphOf(model)));
  STRIDER_ASSIGN_OR_RETURN(std::unique_ptr<ThreadPool> pool,
                           ThreadPool::Create(options.threads));
  return Session(std::make_shared<State>(model, options, std::move(pool)));
}

absl::StatusOr<Session> Session::FromFile(const std::string& path,
                                          const SessionOptions& options) {
  const absl::StatusOr<HeldFiles> held = HoldFiles(path);
  const absl::StatusOr<Model> model =
      held.ok() ? ModelIn(*held) : held.status();
  if (!model.ok()) return At(absl::Utf8SafeCEscape(path), model.status());
  return Create(*model, options);
}

absl::StatusOr<Session> Session::FromBytes(std::string_view bytes,
                                           const SessionOptions& options) {
  HeldFiles held = {.name = "model"};
  STRIDER_ASSIGN_OR_RETURN(held.model, CopyBytes(bytes));
  STRIDER_ASSIGN_OR_RETURN(const Model model, ModelIn(held));
  return Create(model, options);
}

const Model& Session::model() const { return state_->model; }

const std::vector<TensorInfo>& Session::inputs() const {
  return state_->inputs;
}

const std::vector<TensorInfo>& Session::outputs() const {
  return state_->outputs;
}

const std::map<std::string, std::string>& Session::metadata() const {
  return state_->metadata;
}

absl::StatusOr<std::vector<Tensor>> Session::Run(
    absl::Span<const ConstTensorView> inputs,
    const Cancelled& cancelled) const {
  return state_->Run(inputs, std::nullopt, cancelled);
}

absl::StatusOr<std::vector<Tensor>> Session::Run(
    absl::Span<const NamedInput> inputs, const Cancelled& cancelled) const {
  STRIDER_ASSIGN_OR_RETURN(const std::vector<ConstTensorView> views,
                           InOrder(inputs, state_->inputs));
  return Run(views, cancelled);
}

absl::Status Session::RunInto(absl::Span<const ConstTensorView> inputs,
                              absl::Span<const TensorView> outputs,
                              const Cancelled& cancelled) const {
  return state_->Run(inputs, outputs, cancelled).status();
}

}  // namespace strider::model
