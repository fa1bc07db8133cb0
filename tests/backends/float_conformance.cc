// What every backend's float convolution must do.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "strider/ops/conv2d.h"
#include "strider/ops/convolution.h"
#include "strider/reference/conv.h"
#include "strider/tests/backends/backend_test.h"

namespace strider::test {
namespace {

// Makes sums about as large as the bias, the residual and the clamps, so that a
// mistake in any of them shows.
float WeightMagnitude(const Shape& weights) {
  return 6 /
         std::sqrt(static_cast<float>(weights[1] * weights[2] * weights[3]));
}

// An operator, which Check() runs on fresh data each time.
class FloatLayer {
 public:
  FloatLayer(const ConvCase& shapes, Random& random)
      : shapes_(shapes),
        weights_(random.Floats(shapes.weights, WeightMagnitude(shapes.weights),
                               random.AnyLayout())),
        bias_(random.OneIn(3)
                  ? std::nullopt
                  : std::optional(random.Floats({shapes.weights[0]}))),
        conv_(Conv2d::Create(shapes.options, weights_, bias_).value()) {}

  const Conv2d& conv() const { return conv_; }

  // Draws the layouts and the fusions. The test fails unless the run is right,
  // or else has written nothing. Returns the run's status.
  absl::Status Check(Context& context, Random& random,
                     const std::optional<Shape>& other_shape = {}) const {
    const Tensor values = random.Floats(other_shape.value_or(shapes_.input));
    SCOPED_TRACE(shapes_.ToString() + " on " + values.shape().ToString());
    const Activation clamp = random.OneOf(
        {Activation{}, Activation::Relu(), Activation::Clamp(-2, 6),
         random.OneIn(4) ? Activation{1, 1} : Activation{}});
    const bool add = random.OneIn(2);
    const bool in_place = add && random.OneIn(2);
    const Tensor addend = random.Floats(*conv_.OutputShape(values.shape()));
    Tensor before = Tensor::CopyOf(addend, Layout::kContiguous).value();
    if (!in_place) std::ranges::fill(before.elements<float>(), NAN);

    const Layout layout = random.AnyLayout();
    Placed input(context, values, random.AnyLayout(), random);
    Placed output(context, before, layout, random);
    Placed residual(context, addend, layout, random);
    PostOps post = {.activation = clamp};
    if (add) post.residual = in_place ? output.view() : residual.view();
    absl::Status status = conv_.Run(context, input.view(), output.view(), post);
    EXPECT_OK(context.Synchronize());
    EXPECT_TRUE(SameBits(input.Read(), values));
    EXPECT_TRUE(SameBits(residual.Read(), addend));
    if (!status.ok()) {
      EXPECT_TRUE(SameBits(output.Read(), before));
      return status;
    }
    reference::Conv expected = {shapes_.options, values,    weights_, bias_,
                                std::nullopt,    clamp.min, clamp.max};
    if (add) expected.residual = addend;
    const reference::Comparison result =
        reference::Compare(expected, output.Read()).value();
    EXPECT_TRUE(result.ok()) << result.ToString();
    return status;
  }

 private:
  ConvCase shapes_;
  Tensor weights_;
  std::optional<Tensor> bias_;
  Conv2d conv_;
};

ConvCase Small(ConvAlgorithm algorithm = ConvAlgorithm::kAuto) {
  return {{.padding = Padding::Same(), .groups = 2, .algorithm = algorithm},
          {2, 6, 7, 9},
          {10, 3, 3, 3}};
}

class FloatConformance : public BackendTest {};

TEST_P(FloatConformance, RandomLayersMatchTheReference) {
  Context contexts[] = {NewContext(), NewContext(2)};
  for (int seed = 0; seed < RandomCaseCount() / 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const FloatLayer layer(ConvCase::Draw(random), random);
    EXPECT_OK(layer.Check(contexts[seed % 8 == 0 ? 1 : 0], random));
  }
}

TEST_P(FloatConformance, ExtremeShapesMatchTheReferenceOrAreRefused) {
  Context context = NewContext();
  Random random(1);
  for (const ConvCase& shapes : ExtremeConvCases()) {
    const absl::Status status =
        FloatLayer(shapes, random).Check(context, random);
    if (status.ok()) continue;
    EXPECT_EQ(GetParam(), Backend::kCuda) << status;
    EXPECT_TRUE(IsRefusal(status, GetParam()));
  }
}

TEST_P(FloatConformance, OneOperatorServesAnySizeAndFusionInTurn) {
  Context context = NewContext();
  Random random(2);
  const FloatLayer layer(Small(), random);
  EXPECT_OK(layer.conv().Prepare(context, Small().input));
  for (int run = 0; run < 60; ++run) {
    const Shape input = {random.Int(0, 3), 6, random.Int(1, 3),
                         random.Int(4, 5)};
    EXPECT_OK(layer.Check(context, random, input));
  }
}

TEST_P(FloatConformance, OneOperatorRunsOnManyThreadsAtOnce) {
  Random seed(3);
  const FloatLayer layer(Small(), seed);
  FromManyThreads([&](Context& context, Random& random) {
    EXPECT_OK(layer.Check(context, random, Shape{1, 6, 5, random.Int(3, 9)}));
  });
}

TEST_P(FloatConformance, OperatorsAndContextsMayEndInEitherOrder) {
  Random random(4);
  const FloatLayer lasting_layer(Small(), random);
  Context lasting_context = NewContext();
  // Each is likely to get the address of the one before, with other weights.
  for (int i = 0; i < 4; ++i) {
    Context context = NewContext();
    EXPECT_OK(lasting_layer.Check(context, random));
    EXPECT_OK(FloatLayer(Small(), random).Check(lasting_context, random));
  }
}

TEST_P(FloatConformance, AnExplicitAlgorithmIsUsedOrRefused) {
  Context context = NewContext();
  Random random(5);
  EXPECT_OK(
      FloatLayer(Small(ConvAlgorithm::kDirect), random).Check(context, random));

  for (const auto& [shapes, algorithm] : FastAlgorithmCases()) {
    const FloatLayer layer(shapes, random);
    const absl::Status status = layer.Check(context, random);
    const auto name = layer.conv().KernelName(context, shapes.input);
    EXPECT_EQ(layer.conv().Prepare(context, shapes.input), status);
    EXPECT_EQ(name.status(), status);
    EXPECT_TRUE(IsUsedOrRefused(algorithm, name, GetParam()));
  }
}

TEST_P(FloatConformance, NanReachesOnlyTheWindowsThatHoldIt) {
  Context context = NewContext();
  Random random(6);
  const ConvCase shapes = Small(ConvAlgorithm::kDirect);
  const Tensor weights = random.Floats(shapes.weights);
  Tensor values = random.Floats(shapes.input);
  values.data<float>()[3 * 7 * 9 + 20] = NAN;  // The second group's first.
  Tensor expected = random.Floats(shapes.OutputShape());
  Placed input(context, values, Layout::kChannelsLast, random);
  Placed output(context, expected, Layout::kContiguous, random);
  ASSERT_OK(Conv2d::Create(shapes.options, weights)
                ->Run(context, input.view(), output.view()));
  ASSERT_OK(reference::Compute({shapes.options, values, weights}, expected));

  const Tensor actual = output.Read();
  int reached = 0;
  for (int64_t i = 0; i < actual.shape().num_elements(); ++i) {
    const float value = actual.data<float>()[i];
    if (!std::isnan(expected.data<float>()[i])) {
      EXPECT_NEAR(value, expected.data<float>()[i], 1e-5) << i;
      continue;
    }
    ++reached;
    // Some of XNNPACK's kernels turn NaN into a bound of the activation.
    EXPECT_TRUE(std::isnan(value) ||
                (GetParam() == Backend::kXnnpack && std::isinf(value)))
        << value;
  }
  EXPECT_EQ(reached, 5 * 3 * 3);
}

TEST_P(FloatConformance, RunsOneDimensionAndRunsOrRefusesTheOtherForms) {
  Context context = NewContext();
  Random random(8);
  const ConvAxis axis = {.stride = 2, .pad_before = 1, .pad_after = 1};
  const std::vector<std::pair<ConvolutionCase, const char*>> cases = {
      {{{{axis}}, {2, 4, 30}, {6, 4, 3}}, nullptr},
      {{{{axis}, 1, true}, {2, 4, 30}, {4, 6, 3}}, "transposed"},
      {{{{axis, axis, axis}}, {1, 2, 4, 4, 4}, {6, 2, 3, 3, 3}}, "3-D"}};
  for (const auto& [shapes, form] : cases) {
    const Tensor weights = random.Floats(shapes.weights);
    const Tensor values = random.Floats(shapes.input);
    Placed input(context, values, Layout::kChannelsLast, random);
    Placed output(context, random.Floats(shapes.OutputShape()),
                  Layout::kChannelsLast, random);
    const absl::Status status = Convolution::Create(shapes.options, weights)
                                    ->Run(context, input.view(), output.view());
    if (form != nullptr && GetParam() != Backend::kNative) {
      EXPECT_TRUE(IsRefusal(status, GetParam()));
      EXPECT_TRUE(Fails(status, form));
      continue;
    }
    ASSERT_OK(status);
    EXPECT_TRUE(
        reference::Compare({shapes.options, values, weights}, output.Read())
            ->ok());
  }
}

TEST_P(FloatConformance, BadArgumentsAreErrors) {
  Context context = NewContext();
  Random random(7);
  const FloatLayer layer(Small(), random);
  const Conv2d& conv = layer.conv();
  Tensor input = context.Allocate(DType::kFloat32, Small().input).value();
  Tensor output =
      context.Allocate(DType::kFloat32, Small().OutputShape()).value();
  EXPECT_TRUE(Fails(conv.Run(context, input, input), "output has shape"));
  EXPECT_TRUE(Fails(conv.Run(context, input, output, {.activation = {2, 1}}),
                    "min <= max"));
  EXPECT_TRUE(Fails(conv.Prepare(context, {1, 5, 3, 3}), "5 channels"));
  EXPECT_TRUE(Fails(conv.KernelName(context, {6, 3, 3}), "4 dimensions"));

  const Device other =
      context.device().is_gpu() ? Device::Cpu() : Device::Gpu(0);
  const ConstTensorView elsewhere(input.data<float>(), input.shape(),
                                  input.layout(), other);
  EXPECT_TRUE(
      Fails(conv.Run(context, elsewhere, output), "input", other.ToString()));
}

INSTANTIATE_TEST_SUITE_P(Linked, FloatConformance,
                         testing::ValuesIn(LinkedBackends()),
                         BackendTest::Name);

}  // namespace
}  // namespace strider::test
