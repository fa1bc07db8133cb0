// Float convolution against the float64 reference, on every instruction set.

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "strider/ops/conv2d.h"
#include "strider/ops/convolution.h"
#include "strider/ops/cpu/fast_conv/schemes.h"
#include "strider/reference/conv.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/conv_fixture.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

using testing::_;
using testing::Each;
using testing::Pair;

// One convolution with its data and fusions.
template <typename Case, typename Operator>
class Trial {
 public:
  Trial(const Case& shapes, Random& random)
      : shapes_(shapes),
        input_(random.Floats(shapes.input)),
        weights_(random.Floats(shapes.weights, 1, random.AnyLayout())),
        activation_(
            random.OneOf({Activation{}, Activation{}, Activation::Relu(),
                          Activation::Clamp(-2, 6)})) {
    for (float& weight : weights_.elements<float>()) {
      // Or, of very few weights, too many might be too small for Strassen.
      if (shapes.options.algorithm == ConvAlgorithm::kStrassen)
        weight += std::copysign(0.05F, weight);
      // The sums are then as large as with normal inputs and weights.
      if (shapes.harsh) weight *= 3;
    }
    if (shapes.harsh) activation_ = Activation::Clamp(0, 6);
    if (!random.OneIn(3)) bias_ = random.Floats({shapes.OutputShape()[1]});
    if (random.OneIn(2)) residual_ = random.Floats(shapes.OutputShape());
    conv_ = Operator::Create(shapes.options, weights_, bias_).value();
  }

  std::string Kernel(const Context& context) const {
    return conv_->KernelName(context, shapes_.input).value();
  }

  // Draws the layouts, and whether a residual is added in place.
  Tensor Run(Context& context, Random& random) const {
    const GuardedTensor input(input_, random.AnyLayout());
    const Layout layout = random.AnyLayout();
    const GuardedTensor fresh(DType::kFloat32, shapes_.OutputShape(), layout);
    TensorView output = fresh.view();
    PostOps post = {.activation = activation_};
    std::optional<GuardedTensor> residual;
    if (residual_) {
      post.residual = residual.emplace(*residual_, layout).view();
      if (random.OneIn(2)) output = residual->view();
    }
    EXPECT_OK(conv_->Run(context, input.view(), output, post));
    EXPECT_LT(context.scratch_bytes(), 8 << 20);
    EXPECT_TRUE(SameBits(input.view(), input_));
    if (residual && output.raw_data() == fresh.view().raw_data()) {
      EXPECT_TRUE(SameBits(residual->view(), *residual_));
    }
    return Tensor::CopyOf(output, Layout::kContiguous).value();
  }

  void Check(const Tensor& output) const {
    ASSERT_OK_AND_ASSIGN(
        const reference::Comparison result,
        reference::Compare({shapes_.options, input_, weights_, bias_, residual_,
                            activation_.min, activation_.max},
                           output));
    const bool fast = shapes_.options.precision == Precision::kFast;
    EXPECT_TRUE(fast ? result.ok_for_fast() : result.ok()) << result.ToString();
  }

 private:
  Case shapes_;
  Tensor input_;
  Tensor weights_;
  Activation activation_;
  std::optional<Tensor> bias_;
  std::optional<Tensor> residual_;
  std::optional<Operator> conv_;
};

using Conv2dRandomTest = ConvFixture<Trial<ConvCase, Conv2d>>;
using ConvolutionRandomTest =
    ConvFixture<Trial<ConvolutionCase, Convolution>, ConvolutionCase>;

TEST_F(Conv2dRandomTest, RandomConfigurationsMatchTheReference) {
  std::map<Isa, std::set<std::string>> kernels;
  for (int seed = 0; seed < RandomCaseCount() && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ConvCase shapes = ConvCase::Draw(random);
    if (random.OneIn(2)) shapes.options.algorithm = ConvAlgorithm::kDirect;
    for (const auto& [isa, kernel] : Check(shapes, random))
      kernels[isa].insert(kernel);
  }
  for (const Isa isa : SupportedIsas()) {
    EXPECT_THAT(kernels[isa], testing::IsSupersetOf(
                                  {"pointwise", "general", "first_layer",
                                   "small_group", "depthwise", "few_outputs"}))
        << IsaName(isa);
  }
}

TEST_F(Conv2dRandomTest, Int16KernelsKeepTheirBoundOnAnyLayer) {
  for (int seed = 0; seed < RandomCaseCount() / 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ConvCase shapes = ConvCase::Draw(random);
    shapes.options.precision = Precision::kFast;
    shapes.options.algorithm = ConvAlgorithm::kInt16;
    EXPECT_THAT(Check(shapes, random),
                Each(Pair(_, testing::EndsWith("_i16"))));
  }
}

TEST_F(Conv2dRandomTest, TheInnerProductKeepsTheBoundOnAnyLayer) {
  Random random(10);
  std::vector<ConvCase> cases = WideConvCases();
  for (int i = 0; i < RandomCaseCount() / 8; ++i)
    cases.push_back(ConvCase::Draw(random));
  for (ConvCase& shapes : cases) {
    shapes.options.algorithm = ConvAlgorithm::kInnerProduct;
    ASSERT_THAT(Check(shapes, random),
                Each(Pair(_, testing::EndsWith("_inner_product"))));
  }
}

TEST_F(Conv2dRandomTest, WideLayersMatchTheReferenceAtEachPrecision) {
  Random random(8);
  std::map<Isa, std::set<std::string>> kernels;
  for (ConvCase shapes : WideConvCases()) {
    for (const Precision precision : {Precision::kFloat32, Precision::kFast}) {
      shapes.options.precision = precision;
      for (const auto& [isa, kernel] : Check(shapes, random))
        kernels[isa].insert(kernel);
    }
    shapes.options.algorithm = ConvAlgorithm::kInt16;
    Check(shapes, random);
  }
  EXPECT_THAT(kernels[Isa::kPortable], testing::Contains("pointwise_i16"));
  if (!kernels.contains(Isa::kAmx)) return;
  EXPECT_THAT(kernels[Isa::kAmx],
              testing::IsSupersetOf({"pointwise_bf16x6", "general_bf16x6",
                                     "first_layer_bf16x3", "general_bf16x3",
                                     "pointwise_i16"}));
}

TEST_F(Conv2dRandomTest, SchemesMatchTheReferenceOnAnyLayerThatTheyAccept) {
  Random random(2);
  for (int i = 0; i < RandomCaseCount() / 4 && !HasFailure(); ++i) {
    EXPECT_THAT(
        Check(ConvCase::DrawForScheme(random, /*integer=*/false), random),
        Each(Pair(_, testing::MatchesRegex("(winograd|strassen).*"))));
  }
}

TEST_F(Conv2dRandomTest, EverySchemeKeepsTheAccuracyBound) {
  Random random(2);
  const auto cases = SchemeConvCases(/*integer=*/false);
  for (const internal::Scheme& scheme : internal::kSchemes) {
    if (!scheme.Serves(/*integers=*/false)) continue;
    ASSERT_TRUE(cases.contains(scheme.name)) << scheme.name;
    EXPECT_THAT(Check(cases.at(scheme.name), random),
                Each(Pair(_, scheme.name)));
  }
}

TEST_F(Conv2dRandomTest, ExtremeShapesMatchTheReferenceInBoundedScratch) {
  Random random(1);
  for (ConvCase shapes : ExtremeConvCases()) {
    shapes.options.algorithm = ConvAlgorithm::kDirect;
    Check(shapes, random);
    ConvCase scaled = shapes;
    scaled.options.algorithm = ConvAlgorithm::kInt16;
    scaled.options.precision = Precision::kFast;
    Check(scaled, random);
    shapes.options.algorithm = ConvAlgorithm::kWinograd;
    if (shapes.weights[2] == 3 && shapes.options.stride.height == 1)
      Check(shapes, random);
  }
  const ConvOptions strassen = {.algorithm = ConvAlgorithm::kStrassen};
  Check({strassen, {1, 8192, 10, 12}, {8, 8192, 1, 1}}, random);
  Check({strassen, {1, 4, 3, 3}, {20000, 4, 1, 1}}, random);
  Check({{.stride = {2, 2}, .algorithm = ConvAlgorithm::kWinograd},
         {2, 2048, 21, 21},
         {3, 2048, 3, 3}},
        random);
}

TEST_F(Conv2dRandomTest, EverySlidingKernelMatchesTheReference) {
  Random random(3);
  random.KeepChannelsLast();
  for (const ConvCase& shapes : DepthwiseConvCases()) Check(shapes, random);
}

TEST_F(ConvolutionRandomTest, RandomConfigurationsMatchTheReference) {
  for (int seed = 0; seed < RandomCaseCount() / 2 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Check(ConvolutionCase::Draw(random), random);
  }
}

TEST_F(ConvolutionRandomTest, Int16KernelsKeepTheirBound) {
  Random random(9);
  for (int i = 0; i < RandomCaseCount() / 10 && !HasFailure(); ++i) {
    ConvolutionCase shapes = ConvolutionCase::Draw(random);
    shapes.options.precision = Precision::kFast;
    shapes.options.algorithm = ConvAlgorithm::kInt16;
    EXPECT_THAT(Check(shapes, random),
                Each(Pair(_, testing::EndsWith("_i16"))));
  }
}

TEST_F(ConvolutionRandomTest, TheInnerProductKeepsTheBound) {
  Random random(11);
  for (int i = 0; i < RandomCaseCount() / 20 && !HasFailure(); ++i) {
    ConvolutionCase shapes = ConvolutionCase::Draw(random);
    shapes.options.algorithm = ConvAlgorithm::kInnerProduct;
    EXPECT_THAT(Check(shapes, random),
                Each(Pair(_, testing::EndsWith("_inner_product"))));
  }
}

TEST_F(ConvolutionRandomTest, SchemesMatchTheReference) {
  Random random(6);
  for (int i = 0; i < RandomCaseCount() / 10 && !HasFailure(); ++i) {
    EXPECT_THAT(Check(ConvolutionCase::DrawForScheme(random), random),
                Each(Pair(_, testing::MatchesRegex("(winograd|strassen).*"))));
  }
}

TEST_F(ConvolutionRandomTest, LongKernelsOnSmallMapsMatchTheReference) {
  Random random(12);
  for (int i = 0; i < RandomCaseCount() / 40 && !HasFailure(); ++i)
    Check(ConvolutionCase::DrawOnSmallMap(random), random);
}

TEST_F(ConvolutionRandomTest, NotableLayersMatchTheReference) {
  Random random(7);
  random.KeepChannelsLast();
  for (const ConvolutionCase& shapes : ConvolutionCase::Notable())
    Check(shapes, random);
}

}  // namespace
}  // namespace strider::test
