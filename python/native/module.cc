#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "python/native/bindings.h"
#include "strider/cli/version.h"
#include "strider/core/context.h"
#include "strider/core/errors.h"

namespace strider::python {
namespace {

struct ElementType {
  DType dtype;
  nb::dlpack::dtype dlpack;
};
constexpr ElementType kElementTypes[] = {{DType::kFloat32, nb::dtype<float>()},
                                         {DType::kUInt8, nb::dtype<uint8_t>()},
                                         {DType::kInt8, nb::dtype<int8_t>()},
                                         {DType::kInt32, nb::dtype<int32_t>()},
                                         {DType::kInt64, nb::dtype<int64_t>()},
                                         {DType::kBool, nb::dtype<bool>()}};

PyObject* ExceptionFor(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return PyExc_ValueError;
    case absl::StatusCode::kNotFound:
      return PyExc_FileNotFoundError;
    case absl::StatusCode::kPermissionDenied:
      return PyExc_PermissionError;
    case absl::StatusCode::kUnimplemented:
      return PyExc_NotImplementedError;
    case absl::StatusCode::kResourceExhausted:
      return PyExc_MemoryError;
    default:
      return PyExc_RuntimeError;
  }
}

bool LiesAs(const Array& array, const Shape& shape, Layout layout) {
  for (int axis = 0; axis < shape.rank() && array.size() > 0; ++axis) {
    if (shape[axis] > 1 && array.stride(axis) != shape.Stride(axis, layout))
      return false;
  }
  return true;
}

absl::StatusOr<ConstTensorView> DenseView(const Array& array) {
  const auto* type =
      std::ranges::find(kElementTypes, array.dtype(), &ElementType::dlpack);
  const Shape shape(absl::MakeConstSpan(array.shape_ptr(), array.ndim()));
  if (type == std::end(kElementTypes) || !shape.ByteSize(type->dtype).ok())
    return Invalid("Strider has no tensor of this array's type and shape");
  for (const Layout layout : {Layout::kContiguous, Layout::kChannelsLast}) {
    if (LiesAs(array, shape, layout))
      return ConstTensorView(array.data(), type->dtype, shape, layout);
  }
  return Invalid("the array must be contiguous or channels-last");
}

void BindContext(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def(nb::new_([](int threads, int gpu) {
        ContextOptions options = {.threads = threads};
        if (gpu >= 0) options = {.backend = Backend::kCuda, .cuda = {gpu}};
        return new Context(OrRaise(Context::Create(options)));
      }))
      .def_prop_ro("threads", &Context::threads)
      .def_prop_ro("isa",
                   [](const Context& self) { return IsaName(self.isa()); });
}

}  // namespace

void OrRaise(const absl::Status& status) {
  if (status.ok()) return;
  // A signal's handler has raised, and the work was cancelled for that.
  if (PyErr_Occurred() == nullptr) {
    PyErr_SetObject(ExceptionFor(status.code()),
                    TextOf(std::string(status.message())).ptr());
  }
  throw nb::python_error();
}

ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // As Python exits, it ends a daemon thread by unwinding it from here, which
    // would abort the process.
    while (true) pause();
  }
}

nb::str TextOf(std::string_view text) {
  const char* bytes = text.data();
  PyObject* decoded =
      PyUnicode_DecodeUTF8(bytes, std::ssize(text), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

ConstTensorView ViewOf(const Array& array) { return OrRaise(DenseView(array)); }

std::optional<ConstTensorView> ViewOf(const std::optional<Array>& array) {
  return array ? std::optional(ViewOf(*array)) : std::nullopt;
}

nb::object ToNumpy(Tensor tensor) {
  auto* kept = new Tensor(std::move(tensor));
  const nb::capsule owner(
      kept, [](void* last) noexcept { delete static_cast<Tensor*>(last); });
  const Shape& shape = kept->shape();
  absl::InlinedVector<size_t, 8> sizes;
  absl::InlinedVector<int64_t, 8> strides;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    sizes.push_back(shape[axis]);
    strides.push_back(shape.Stride(axis, kept->layout()));
  }
  const auto* type =
      std::ranges::find(kElementTypes, kept->dtype(), &ElementType::dtype);
  return nb::ndarray<nb::numpy>(kept->view().raw_data(), sizes.size(),
                                sizes.data(), owner, strides.data(),
                                type->dlpack)
      .cast();
}

DType DTypeNamed(const std::string& name) {
  if (name == "uint8" || name == "quint8") return DType::kUInt8;
  if (name != "int8" && name != "qint8")
    OrRaise(Invalid("dtype is '", name, "' but must be uint8 or int8"));
  return DType::kInt8;
}

Precision PrecisionNamed(const std::string& name) {
  if (name == "fast") return Precision::kFast;
  if (name != "float32")
    OrRaise(Invalid("precision is '", name, "' but must be float32 or fast"));
  return Precision::kFloat32;
}

}  // namespace strider::python

// NOLINTNEXTLINE: the names and the parameter are the macro's.
NB_MODULE(_native, module) {
  namespace python = strider::python;
  // What a program still holds as it exits is no leak.
  nanobind::set_leak_warnings(false);
  module.attr("version") = STRIDER_VERSION;
  python::BindContext(module);
  python::BindModels(module);
  python::BindReports(module);
  python::BindOperators(module);
  python::BindObservers(module);
  python::BindProfiler(module);
}
