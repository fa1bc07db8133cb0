// The tracing profiler.

#include "strider/profiler/profiler.h"

#include <array>
#include <memory>

#include "python/native/bindings.h"

namespace strider::python {
namespace {

using profiler::Session;
using profiler::Summary;
using profiler::Trace;

struct OpenScope {
  std::unique_ptr<profiler::Scope> scope;
};

// `on_trace` is called within step() and stop(), which keep the GIL.
Session Start(std::optional<std::array<int, 5>> schedule,
              const nb::callable& on_trace, bool cuda, bool record_shapes,
              bool profile_memory, bool with_flops) {
  profiler::SessionOptions options = {.record_shapes = record_shapes,
                                      .profile_memory = profile_memory,
                                      .with_flops = with_flops};
  if (cuda) options.activities.push_back(profiler::Activity::kCuda);
  if (schedule) {
    const auto [skip_first, wait, warmup, active, repeat] = *schedule;
    options.schedule = {skip_first, wait, warmup, active, repeat};
  }
  options.on_trace_ready = [on_trace](const Trace& trace) {
    try {
      on_trace(nb::cast(trace, nb::rv_policy::copy));
      return absl::OkStatus();
    } catch (nb::python_error& error) {
      error.restore();  // OrRaise() takes it from there.
      return absl::CancelledError("on_trace_ready raised an exception");
    }
  };
  return OrRaise(Session::Start(std::move(options)));
}

nb::list RowsOf(const Summary& summary) {
  nb::list rows;
  for (const profiler::SummaryRow& row : summary.rows) {
    rows.append(nb::make_tuple(TextOf(row.name), TextOf(row.input_shapes),
                               row.calls, row.self_ns, row.total_ns,
                               row.net_bytes, row.flops, row.cuda_ns));
  }
  return rows;
}

}  // namespace

void BindProfiler(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<Summary>(module, "Summary")
      .def("rows", RowsOf)
      .def("table",
           [](const Summary& self, const std::string& sort_by, int row_limit) {
             return TextOf(OrRaise(self.Table({sort_by, row_limit})));
           });
  nb::class_<Trace>(module, "Trace")
      .def(nb::init<>())
      .def("key_averages",
           [](const Trace& self, bool by_shape) {
             return KeyAverages(self, {by_shape});
           })
      .def("export_chrome_trace",
           [](const Trace& self, const nb::bytes& path) {
             OrRaise(ExportChromeTrace(self, PathOf(path)));
           })
      .def("export_stacks",
           [](const Trace& self, const nb::bytes& path) {
             OrRaise(ExportStacks(self, PathOf(path)));
           })
      .def("export_for_tensorboard",
           [](const Trace& self, const nb::bytes& folder,
              const std::string& worker) {
             OrRaise(profiler::TensorBoardTraceHandler(PathOf(folder),
                                                       worker)(self));
           });
  nb::class_<Session>(module, "Tracer")
      .def_static("start", Start, "schedule"_a.none(), "on_trace"_a, "cuda"_a,
                  "record_shapes"_a, "profile_memory"_a, "with_flops"_a)
      .def("step", [](Session& self) { OrRaise(self.Step()); })
      .def("stop", [](Session& self) { OrRaise(self.Stop()); });
  nb::class_<OpenScope>(module, "Scope")
      .def(nb::new_([](const std::string& name) {
        return new OpenScope{std::make_unique<profiler::Scope>(name)};
      }))
      .def("close", [](OpenScope& self) { self.scope.reset(); });
}

}  // namespace strider::python
