// Profiling and quantizing. Each gives its report as JSON, text and HTML.

#include <limits>
#include <ostream>

#include "python/native/bindings.h"
#include "strider/core/backend_state.h"
#include "strider/core/cpu.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/status_macros.h"
#include "strider/model/onnx/save.h"
#include "strider/model/profile.h"
#include "strider/observers/catalog.h"
#include "strider/report/html/page.h"
#include "strider/report/quantization/report.h"

namespace strider::python {
namespace {

using model::Model;

// The exception unwinds the work, which is between two runs.
void RaiseSignals() {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

report::Machine MachineOf(const Context& context) {
  return {CpuName(), IsaName(context.isa()), context.threads(),
          context.backend_state().device_name()};
}

model::View ViewNamed(const std::string& name) {
  if (name == "all") return model::View::kAll;
  if (name == "node") return model::View::kNode;
  if (name != "tape")
    OrRaise(Invalid("view is '", name, "' but must be tape, all or node"));
  return model::View::kTape;
}

nb::tuple Profile(const Model& model, Context& context,
                  const std::vector<std::vector<int64_t>>& shapes,
                  const std::string& view, std::optional<int> depth, bool timed,
                  int warmup, std::optional<int> runs, bool fuse,
                  const std::string& precision) {
  report::ProfileReport report = {.machine = MachineOf(context),
                                  .view = ViewNamed(view),
                                  .depth = depth,
                                  .timed = timed,
                                  .fuse = fuse,
                                  .precision = PrecisionNamed(precision)};
  model::ProfileOptions options = {.view = report.view, .depth = depth};
  for (const auto& shape : shapes) options.input_shapes.emplace_back(shape);
  model::TimingOptions timing = {
      .warmup = warmup,
      .fuse = fuse,
      .on_progress = [](const auto& /*progress*/) { RaiseSignals(); },
      .precision = report.precision};
  if (runs) {
    timing.runs = *runs;
    timing.budget_seconds = std::numeric_limits<double>::infinity();
  }
  report.profiles.push_back(WithoutGil([&] {
    return timed ? TimeModel(model, context, options, timing)
                 : CountModel(model, options);
  }));
  std::optional<Roofs> roofs;
  if (timed && !context.device().is_gpu())
    roofs = WithoutGil([&] { return MeasureRoofs(context); });
  return nb::make_tuple(TextOf(ProfileJson(report)),
                        TextOf(ProfileText(report, {})),
                        TextOf(ProfileHtml(report, roofs)));
}

using Arrays = std::vector<std::vector<Array>>;  // By sample, then by input.

// The arrays must outlive them.
model::Samples SamplesOf(const Arrays& arrays) {
  std::vector<std::vector<ConstTensorView>> views(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    for (const Array& array : arrays[i]) views[i].push_back(ViewOf(array));
  }
  const auto read = [views = std::move(views)](
                        int64_t index) -> absl::StatusOr<std::vector<Tensor>> {
    RaiseSignals();
    std::vector<Tensor> sample;
    for (const ConstTensorView& view : views[index]) {
      STRIDER_ASSIGN_OR_RETURN(Tensor copy,
                               Tensor::CopyOf(view, view.layout()));
      sample.push_back(std::move(copy));
    }
    return sample;
  };
  return {std::ssize(arrays), read};
}

// `score` must outlive it.
model::Metric MetricOf(std::string name, nb::handle score) {
  return {std::move(name), [score](const Model& candidate) {
            const nb::gil_scoped_acquire acquire;
            return nb::cast<double>(
                score(nb::cast(candidate, nb::rv_policy::copy)));
          }};
}

model::QuantizeOptions OptionsOf(const nb::dict& given) {
  const auto get = [&]<typename T>(const char* name, T& value) {
    if (!nb::try_cast(given[name], value))
      throw nb::type_error((std::string(name) + " has the wrong type").c_str());
  };
  model::QuantizeOptions options;
  get("reduce_range", options.reduce_range);
  get("separate_add", options.separate_add);
  get("skip", options.skip);
  get("min_sqnr", options.min_sqnr_db);
  get("max_drop", options.max_drop);
  get("eval_samples", options.evaluation_samples);
  get("runs", options.timed_runs);
  std::string name;
  get("observer", name);
  options.observer = OrRaise(Named(kObserverKinds, "observer", name));
  get("target", name);
  if (name == "onnxruntime") {
    options.target = model::QuantizeTarget::kOnnxRuntime;
  } else if (name != "strider") {
    OrRaise(
        Invalid("target is '", name, "' but must be strider or onnxruntime"));
  }
  options.on_progress = [](const auto& /*progress*/) { RaiseSignals(); };
  return options;
}

nb::tuple Quantize(const Model& model, Context& context,
                   const Arrays& calibration, const Arrays& evaluation,
                   const std::optional<nb::callable>& metric,
                   const std::string& metric_name, const nb::dict& settings,
                   const nb::bytes& output) {
  model::QuantizeOptions options = OptionsOf(settings);
  if (!evaluation.empty()) options.evaluation = SamplesOf(evaluation);
  if (metric) options.metric = MetricOf(metric_name, *metric);
  const model::Samples samples = SamplesOf(calibration);
  const model::QuantizedModel int8 = WithoutGil(
      [&] { return QuantizeModel(model, context, samples, options); });
  WithoutGil([&, path = PathOf(output)] { return SaveOnnx(int8, path); });
  const report::Machine machine = MachineOf(context);
  return nb::make_tuple(TextOf(QuantizationJson(int8.report, machine)),
                        TextOf(QuantizationText(int8.report, machine, {},
                                                report::LayersShown::kTen)),
                        TextOf(report::QuantizationHtml(
                            int8.report, {.machine = machine}, std::nullopt)));
}

}  // namespace

void BindReports(nb::module_& module) {
  using nb::literals::operator""_a;
  module.def("profile", Profile, "model"_a, "context"_a, "shapes"_a, "view"_a,
             "depth"_a.none(), "timed"_a, "warmup"_a, "runs"_a.none(), "fuse"_a,
             "precision"_a);
  module.def("quantize", Quantize, "model"_a, "context"_a, "calibration"_a,
             "evaluation"_a, "metric"_a.none(), "metric_name"_a, "settings"_a,
             "output"_a);
  module.def("write_file", [](const nb::bytes& path, const nb::bytes& bytes) {
    OrRaise(WriteFileAtomically(PathOf(path), [&](std::ostream& out) {
      out << std::string_view(bytes.c_str(), bytes.size());
      return absl::OkStatus();
    }));
  });
}

}  // namespace strider::python
