// Strider's operators against the references, on every built-in layer and every
// instruction set.

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "strider/benchmarks/convolution/native.h"
#include "strider/benchmarks/workloads/workload.h"
#include "strider/core/isa.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::bench {
namespace {

// An emulator is a hundred times slower, so there the images shrink. The
// channels and the kernel, which choose the code that runs, stay as they are.
Layer Affordable(Layer layer) {
  layer.n = std::min<int64_t>(layer.n, 2);
  layer.d = std::min<int64_t>(layer.d, 4);
  if (std::getenv("STRIDER_TEST_EMULATED") == nullptr) return layer;
  for (int64_t Layer::*side : {&Layer::d, &Layer::h, &Layer::w}) {
    while (layer.operations() > 1e7 && layer.*side > 2) layer.*side /= 2;
  }
  return layer;
}

// All of a small layer's outputs, and thousands of a large one's.
reference::Sample SampleOf(const Layer& layer, uint64_t seed) {
  const int64_t products =
      layer.c / layer.groups * layer.kd * layer.kh * layer.kw;
  return {std::max<int64_t>(2000, 4'000'000 / (products + 16)), seed};
}

void CheckOnEveryIsa(Problem& problem, const reference::Sample& sample) {
  std::set<std::string> kernels;
  std::vector<Tensor> checked;
  for (const Isa isa : SupportedIsas()) {
    ASSERT_OK_AND_ASSIGN(Context context,
                         Context::Create({.threads = 2, .isa = isa}));
    ASSERT_OK_AND_ASSIGN(const std::vector<Contender> native,
                         CreateNative(problem, context));
    const std::string& kernel = native.at(0).kernel;
    // A set that only adds dot products has no float kernels of its own.
    if (!kernels.insert(kernel).second) continue;
    SCOPED_TRACE(problem.layer.name + " by " + kernel);
    problem.ResetOutput();
    ASSERT_OK(native[0].run());
    const Tensor& output = problem.output;
    const auto same = [&](const Tensor& t) {
      return test::SameBits(output, t);
    };
    if (std::ranges::any_of(checked, same)) continue;
    EXPECT_TRUE(checked.empty() || !problem.settings.int8)
        << "every set must give the same integers";
    ASSERT_OK_AND_ASSIGN(const Verdict verdict, problem.Check(sample));
    EXPECT_TRUE(verdict.agrees) << verdict.details;
    checked.push_back(Tensor::CopyOf(output, output.layout()).value());
  }
}

// The workload, and the bits of the input: 7 and 8 lead to different kernels.
class Shapes : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(Shapes, AgreeWithTheReference) {
  const auto& [name, bits] = GetParam();
  ASSERT_OK_AND_ASSIGN(const Workload workload, LoadWorkload(name));
  // The layers take turns with the post-operations.
  const Settings modes[] = {{},
                            {.add = true, .in_place = true},
                            {.relu = true},
                            {.add = true, .relu = true}};
  size_t turn = bits;
  for (const Layer& layer : workload.layers) {
    Settings settings = modes[turn++ % std::size(modes)];
    settings.int8 = bits < 32;
    if (settings.int8) settings.activation_bits = bits;
    ASSERT_OK_AND_ASSIGN(Problem problem,
                         Problem::Create(Affordable(layer), settings));
    // So that padding is not the same as zeros.
    problem.input_params.zero_point = 50;
    CheckOnEveryIsa(problem, SampleOf(layer, turn));
  }
}

INSTANTIATE_TEST_SUITE_P(BuiltIn, Shapes,
                         testing::Combine(testing::ValuesIn(BuiltInWorkloads()),
                                          testing::Values(32, 8, 7)),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" +
                                  std::to_string(std::get<1>(test.param)) +
                                  "_bits";
                         });

}  // namespace
}  // namespace strider::bench
