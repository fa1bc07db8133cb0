#include "tests/ops/nn/harness.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <map>
#include <utility>

#include "strider/tests/support/guarded_tensor.h"

namespace strider::test::nn_ops {
namespace {

constexpr double kPoison = 123;

Context& ContextFor(Isa isa, int threads) {
  static auto& contexts = *new std::map<std::pair<Isa, int>, Context>;
  if (!contexts.contains({isa, threads})) {
    contexts.emplace(std::pair(isa, threads),
                     *Context::Create({.threads = threads, .isa = isa}));
  }
  return contexts.at({isa, threads});
}

// Calls `visit` with the elements, whatever their type.
template <typename Visit>
void WithElements(Tensor& tensor, Visit visit) {
  if (tensor.dtype() == DType::kFloat32) visit(tensor.elements<float>());
  if (tensor.dtype() == DType::kInt8) visit(tensor.elements<int8_t>());
  if (tensor.dtype() == DType::kUInt8) visit(tensor.elements<uint8_t>());
  if (tensor.dtype() == DType::kBool) visit(tensor.elements<bool>());
  if (tensor.dtype() == DType::kInt64) visit(tensor.elements<int64_t>());
}

Tensor ToTensor(const Array& array, DType dtype) {
  Tensor tensor = *Tensor::Allocate(dtype, Shape(array.dims));
  WithElements(tensor, [&](auto elements) {
    std::copy(array.values.begin(), array.values.end(), elements.begin());
  });
  return tensor;
}

Layout LayoutOf(int layouts, int bit) {
  return (layouts >> bit & 1) != 0 ? Layout::kChannelsLast
                                   : Layout::kContiguous;
}

std::vector<double> ValuesOf(const ConstTensorView& tensor) {
  Tensor plain = *Tensor::CopyOf(tensor, Layout::kContiguous);
  std::vector<double> values;
  WithElements(plain, [&](auto all) { values.assign(all.begin(), all.end()); });
  return values;
}

bool Same(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

// Bit 0 of `layouts` is the output's, and the inputs take the next two in turn.
absl::StatusOr<std::vector<double>> RunOnce(Context& context,
                                            const Operator& op,
                                            const std::vector<Array>& inputs,
                                            const Array& initial, DType dtype,
                                            int layouts, bool in_place) {
  const GuardStarts guard(context.threads() > 1);
  const GuardedTensor output(ToTensor(initial, dtype), LayoutOf(layouts, 0));
  std::deque<GuardedTensor> tensors;
  Inputs views;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    tensors.emplace_back(ToTensor(inputs[i], dtype),
                         LayoutOf(layouts, 1 + i % 2));
    views.emplace_back((in_place && i == 0 ? output : tensors.back()).view());
  }
  STRIDER_RETURN_IF_ERROR(op(context, views, output.view()));
  return ValuesOf(output.view());
}

}  // namespace

Array Array::Of(const Index& dims,
                const std::function<double(const Index&)>& value) {
  Array array = {dims, std::vector<double>(Shape(dims).num_elements())};
  Index index(dims.size(), 0);
  for (double& element : array.values) {
    element = value(index);
    for (size_t i = dims.size(); i > 0; --i) {
      if (++index[i - 1] < dims[i - 1]) break;
      index[i - 1] = 0;
    }
  }
  return array;
}

double Array::At(const Index& index) const {
  int64_t flat = 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t position = index[index.size() - dims.size() + i];
    flat = flat * dims[i] + (dims[i] == 1 ? 0 : position);
  }
  return values.at(flat);
}

Index Random::Dims(int64_t rank) {
  Index dims(rank);
  for (int64_t& dim : dims) dim = Int(0, 40) == 0 ? 0 : Int(1, 4);
  if (rank > 0) dims[Int(0, rank - 1)] = Int(1, 150);
  return dims;
}

Array Random::Values(const Index& dims, double min, double max) {
  return Array::Of(dims, [&](const Index&) {
    return static_cast<float>(min + (max - min) * 0x1p-32 * engine_());
  });
}

int Trials(int count) {
  return std::getenv("STRIDER_TEST_EMULATED") != nullptr ? count / 4 : count;
}

Context& PlainContext() { return ContextFor(Isa::kPortable, 1); }

testing::AssertionResult Computes(const Operator& op,
                                  const std::vector<Array>& inputs,
                                  const Array& expected,
                                  const Expectation& expectation) {
  const Array poison = {expected.dims,
                        std::vector<double>(expected.values.size(), kPoison)};
  for (const Isa isa : SupportedIsas()) {
    for (const int layouts : {0b000, 0b111, 0b010, 0b101}) {
      const bool in_place = expectation.in_place && layouts % 7 == 0;
      const auto alone = RunOnce(ContextFor(isa, 1), op, inputs, poison,
                                 expectation.dtype, layouts, false);
      const auto shared =
          RunOnce(ContextFor(isa, 3), op, inputs, in_place ? inputs[0] : poison,
                  expectation.dtype, layouts, in_place);
      if (!alone.ok() || !shared.ok()) {
        return testing::AssertionFailure()
               << alone.status() << ", " << shared.status();
      }
      for (size_t i = 0; i < expected.values.size(); ++i) {
        const double want = expected.values[i];
        const double got = (*alone)[i];
        const bool near =
            std::isfinite(want) &&
            std::abs(got - want) <=
                expectation.absolute + expectation.relative * std::abs(want);
        if ((near || Same(got, want)) && Same(got, (*shared)[i])) continue;
        return testing::AssertionFailure()
               << "element " << i << " of " << Shape(expected.dims) << " is "
               << got << " on one thread and " << (*shared)[i]
               << " on three, not " << want << " (" << IsaName(isa)
               << ", layouts " << layouts << ")";
      }
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace strider::test::nn_ops
