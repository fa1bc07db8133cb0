// Models, the files that they come from, and sessions.

#include "python/native/bindings.h"
#include "strider/measure/stopwatch.h"
#include "strider/model/graph/errors.h"
#include "strider/model/onnx/import.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/session.h"
#include "strider/model/zoo/zoo.h"

namespace strider::python {
namespace {

using model::HeldFiles;
using model::Model;
using model::Session;

// To ask for signals takes the GIL, which another thread may be slow to yield.
constexpr double kSecondsBetweenSignalChecks = 0.1;

model::SharedBytes Hold(const nb::bytes& bytes) {
  return OrRaise(model::CopyBytes({bytes.c_str(), bytes.size()}));
}

nb::bytes BytesOf(const model::SharedBytes& held) {
  return nb::bytes(held->data(), held->size());
}

void BindFiles(nb::module_& module) {
  nb::class_<HeldFiles>(module, "Files")
      .def(nb::new_([](const nb::bytes& name, const nb::bytes& model,
                       const nb::dict& data) {
        HeldFiles held = {PathOf(name), Hold(model)};
        for (const auto& [location, bytes] : data)
          held.data[PathOf(nb::cast<nb::bytes>(location))] =
              Hold(nb::cast<nb::bytes>(bytes));
        return new HeldFiles(std::move(held));
      }))
      .def_static("read",
                  [](const nb::bytes& encoded) {
                    return WithoutGil([path = PathOf(encoded)] {
                      absl::StatusOr<HeldFiles> held = model::HoldFiles(path);
                      if (!held.ok())
                        held = At(absl::Utf8SafeCEscape(path), held.status());
                      return held;
                    });
                  })
      .def("contents",
           [](const HeldFiles& self) {
             const nb::dict data;
             for (const auto& [location, bytes] : self.data)
               data[nb::bytes(location.data(), location.size())] =
                   BytesOf(bytes);
             return nb::make_tuple(
                 nb::bytes(self.name.data(), self.name.size()),
                 BytesOf(self.model), data);
           })
      .def("model", [](const HeldFiles& self, const nb::bytes& encoded) {
        return WithoutGil([&, path = PathOf(encoded)] {
          absl::StatusOr<Model> model = ModelIn(self);
          if (!model.ok() && !path.empty())
            model = At(absl::Utf8SafeCEscape(path), model.status());
          return model;
        });
      });
}

nb::list Describe(const std::vector<model::TensorInfo>& tensors) {
  nb::list described;
  for (const auto& [name, dtype, axes, is_float16] : tensors) {
    nb::list shape;
    for (size_t i = 0; axes && i < axes->size(); ++i) {
      const auto& [size, symbol] = (*axes)[i];
      shape.append(size             ? nb::cast(*size)
                   : symbol.empty() ? nb::none()
                                    : nb::object(TextOf(symbol)));
    }
    described.append(nb::make_tuple(TextOf(name), shape,
                                    is_float16 ? "float16" : DTypeName(dtype)));
  }
  return described;
}

nb::list Run(const Session& session, const std::vector<Array>& arrays,
             bool gets_signals) {
  absl::InlinedVector<ConstTensorView, 4> inputs;
  for (const Array& array : arrays) inputs.push_back(ViewOf(array));
  Stopwatch since_check;
  Session::Cancelled interrupted;
  if (gets_signals) {
    interrupted = [&] {
      if (since_check.seconds() < kSecondsBetweenSignalChecks) return false;
      const nb::gil_scoped_acquire acquire;
      since_check = {};
      return PyErr_CheckSignals() != 0;
    };
  }
  nb::list outputs;
  for (Tensor& output :
       WithoutGil([&] { return session.Run(inputs, interrupted); })) {
    outputs.append(ToNumpy(std::move(output)));
  }
  return outputs;
}

}  // namespace

void BindModels(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load",
                  [](const nb::bytes& encoded) {
                    return WithoutGil([path = PathOf(encoded)] {
                      return model::LoadOnnx(path);
                    });
                  })
      .def_static("built_in",
                  [](const nb::bytes& name,
                     const std::vector<std::vector<int64_t>>& shapes)
                      -> std::optional<Model> {
                    absl::StatusOr<Model> model = model::BuiltInModel(
                        PathOf(name), shapes.size() == 1
                                          ? std::optional(Shape(shapes[0]))
                                          : std::nullopt);
                    if (absl::IsNotFound(model.status())) return std::nullopt;
                    return OrRaise(std::move(model));
                  });
  BindFiles(module);
  nb::class_<Session>(module, "Session")
      .def(nb::new_([](const Model& model, int threads,
                       const std::string& precision, int max_plans,
                       bool prepack) {
        return new Session(OrRaise(Session::Create(
            model, {threads, PrecisionNamed(precision), max_plans, prepack})));
      }))
      .def("inputs",
           [](const Session& self) { return Describe(self.inputs()); })
      .def("outputs",
           [](const Session& self) { return Describe(self.outputs()); })
      .def("metadata",
           [](const Session& self) {
             const nb::dict metadata;
             for (const auto& [key, value] : self.metadata())
               metadata[TextOf(key)] = TextOf(value);
             return metadata;
           })
      .def("run", Run);
}

}  // namespace strider::python
