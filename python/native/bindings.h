// The parts of the module strider._native, and what they share. It is private:
// the package's Python files give it defaults, docstrings and dense arrays.

#ifndef STRIDER_PYTHON_NATIVE_BINDINGS_H_
#define STRIDER_PYTHON_NATIVE_BINDINGS_H_

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"

namespace strider::python {

namespace nb = nanobind;

void BindModels(nb::module_& module);
void BindReports(nb::module_& module);
void BindOperators(nb::module_& module);
void BindObservers(nb::module_& module);
void BindProfiler(nb::module_& module);

// Raises an error as the built-in exception for its code, with its message.
void OrRaise(const absl::Status& status);
template <typename T>
T OrRaise(absl::StatusOr<T> result) {
  OrRaise(result.status());
  return *std::move(result);
}

// Lets other threads run Python while it lives.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* const thread_ = PyEval_SaveThread();
};

// OrRaise(work()), without the GIL.
template <typename Work>
auto WithoutGil(const Work& work) {
  return OrRaise([&] {
    const ReleasedGil released;
    return work();
  }());
}

// Text from a file need not be UTF-8, and neither need a path.
nb::str TextOf(std::string_view text);
inline std::string PathOf(const nb::bytes& path) {
  return {path.c_str(), path.size()};
}

using Array = nb::ndarray<nb::ro, nb::device::cpu>;

// Raises unless it is dense, in either layout, and of a type that Strider has.
ConstTensorView ViewOf(const Array& array);
std::optional<ConstTensorView> ViewOf(const std::optional<Array>& array);

// The array owns the tensor.
nb::object ToNumpy(Tensor tensor);

DType DTypeNamed(const std::string& name);
Precision PrecisionNamed(const std::string& name);

}  // namespace strider::python

#endif  // STRIDER_PYTHON_NATIVE_BINDINGS_H_
