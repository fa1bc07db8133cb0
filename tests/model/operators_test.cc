// What ONNX's own cases leave out: ties and odd padding, channels-last inputs,
// costs, int8 kernels, and nodes that are wrong.

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "strider/model/executor.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/quantize.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/heap_counter.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::ElementsAre;
using Floats = std::vector<float>;

class OperatorsTest : public testing::Test, protected GraphWriter {
 protected:
  absl::StatusOr<std::vector<Tensor>> Try(ValueId output, const Tensor& input) {
    return RunModel(ModelGiving({output}), context, {input});
  }
  Tensor Run(ValueId output, const Tensor& input) {
    return std::move(Try(output, input).value()[0]);
  }
  Row Count(ValueId output) {
    return CountModel(ModelGiving({output}), {shapes}).value().total;
  }
  ValueId Noise(const Shape& shape) { return Fixed(random.Floats(shape)); }

  template <typename T>
  Tensor Bytes(const Shape& shape) {
    Tensor bytes = TensorOf<T>(shape, {0});
    for (T& x : bytes.elements<T>()) x = static_cast<T>(random.Int(0, 255));
    return bytes;
  }

  // One of each family of operators, all on `x` of {2, 4, 6, 6}.
  std::vector<ValueId> OneOfEach(ValueId x) {
    const Attributes by_two = {{"blocksize", int64_t{2}}};
    const ValueId volume = Reshape(x, {2, 4, 3, 2, 6});
    const ValueId line = Reshape(x, {2, 4, 36});
    const ValueId indices = Fixed<int64_t>({2, 3, 6, 6}, {0, 3, -1, 2, 1});
    return {
        Op("ConvTranspose", {x, Noise({4, 3, 3, 2})},
           {{"strides", Integers{2, 3}}}),
        Op("Conv", {volume, Noise({5, 4, 2, 2, 3})}),
        Op("Conv", {line, Noise({5, 4, 3})}),
        Op("MaxPool", {volume}, {{"kernel_shape", Integers{2, 2, 3}}}),
        Ops("MaxPool", {line}, 2, {{"kernel_shape", Integers{5}}})[1],
        Op("Resize", {x, kNoValue, kNoValue, List({2, 4, 9, 4})},
           {{"mode", "linear"}}),
        Op("DepthToSpace", {x}, by_two),
        Op("SpaceToDepth", {x}, by_two),
        Op("InstanceNormalization", {x, Noise({4}), Noise({4})}),
        Op("LRN", {x}, {{"size", int64_t{3}}}),
        Op("Where", {Op("Less", {x, Noise({6})}), x, Noise({4, 1, 1})}),
        Op("ReduceMax", {x, List({1, 3})}),
        Op("ArgMin", {x}, {{"axis", int64_t{1}}}),
        Op("CumSum", {x, List({2})}),
        Op("GatherElements", {x, indices}, {{"axis", int64_t{1}}}),
        Op("ScatterND", {x, Fixed<int64_t>({1, 2}, {1, -2}), Noise({1, 6, 6})}),
        Op("Tile", {x, List({1, 2, 1, 2})}),
        Op("Einsum", {x, x}, {{"equation", "nchw,ndhh->cdw"}}),
        Op("GridSample",
           {x, Op("Transpose", {Op("Conv", {x, Noise({2, 4, 1, 1})})},
                  {{"perm", Integers{0, 2, 3, 1}}})}),
        Op("RoiAlign", {x, Fixed({1, 4}, {0.5F, 1, 4, 5.5F}), List({1})}),
        Op("Attention", {x, x, x}, {{"is_causal", int64_t{1}}}),
        Op("LSTM", {line, Noise({1, 8, 36}), Noise({1, 8, 2})})};
  }

  Context context = Context::Create({.threads = 2}).value();
  test::Random random{7};
};

TEST_F(OperatorsTest, ResizeBreaksAnExactTieAsItIsTold) {
  Floats ramp(26);
  std::iota(ramp.begin(), ramp.end(), 0);
  const ValueId y = Op("Resize", {Input({26}), kNoValue, kNoValue, List({7})},
                       {{"nearest_mode", "round_prefer_ceil"}});
  EXPECT_THAT(ValuesOf(Run(y, TensorOf({26}, ramp))),
              ElementsAre(1, 5, 9, 13, 16, 20, 24));
}

TEST_F(OperatorsTest, AnOldResizeRoundsUpOnlyAlongAxesThatShrink) {
  const ValueId same = Op("Conv", {Input({1, 1, 3, 3}), Fixed({1, 1, 1, 1})});
  const ValueId y = Op("Resize", {same, Fixed({4}, {1, 1, 0.7F, 2})});
  for (Node& node : graph.nodes) node.opset = 10;
  const auto image = [](int64_t /*index*/) {
    std::vector<Tensor> sample;
    sample.push_back(TensorOf({1, 1, 3, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8}));
    return sample;
  };
  const Floats expected = {0, 0, 1, 1, 2, 2, 6, 6, 7, 7, 8, 8};
  EXPECT_EQ(ValuesOf(Run(y, image(0)[0])), expected);
  ASSERT_OK_AND_ASSIGN(
      const QuantizedModel int8,
      QuantizeModel(ModelGiving({y}), context, {1, image}, {.timed_runs = 0}));
  EXPECT_THAT(ValuesOf(RunModel(int8.model, context, {image(0)[0]}).value()[0]),
              testing::Pointwise(testing::FloatNear(0.1F), expected));
}

TEST_F(OperatorsTest, ATransposedConvolutionPadsToSameOnEitherSide) {
  const Tensor image = random.Floats({1, 1, 3, 4});
  const Tensor filter = random.Floats({1, 1, 3, 3});
  float full[7][9] = {};
  for (int i = 0; i < 12; ++i) {
    for (int k = 0; k < 9; ++k) {
      full[i / 4 * 2 + k / 3][i % 4 * 2 + k % 3] +=
          image.data<float>()[i] * filter.data<float>()[k];
    }
  }
  const ValueId x = Input(image.shape());
  const ValueId weights = Fixed(filter.shape(), ValuesOf(filter));
  for (const int first : {0, 1}) {
    const ValueId y =
        Op("ConvTranspose", {x, weights},
           {{"strides", Integers{2, 2}},
            {"auto_pad", first == 0 ? "SAME_UPPER" : "SAME_LOWER"}});
    const Tensor result = Run(y, image);
    ASSERT_EQ(result.shape(), (Shape{1, 1, 6, 8}));
    for (int i = 0; i < 48; ++i) {
      EXPECT_NEAR(result.data<float>()[i], full[first + i / 8][first + i % 8],
                  1e-6);
    }
    EXPECT_EQ(Count(y).macs,
              (first + 1) * 12 * 9);  // The first stays in the graph.
  }
}

TEST_F(OperatorsTest, AnAverageOfAMillionValuesDoesNotDrift) {
  const Tensor image = TensorOf({1, 1, 1024, 1024}, {200.1F});
  const ValueId y = Op("AveragePool", {Input(image.shape())},
                       {{"kernel_shape", Integers{1024, 1024}}});
  EXPECT_THAT(ValuesOf(Run(y, image)), ElementsAre(testing::FloatEq(200.1F)));
}

TEST_F(OperatorsTest, NorDoOtherLongSums) {
  const Tensor image = TensorOf({1, 1, 1024, 1024}, {200.1F});
  constexpr int64_t kCount = 1 << 20;
  const ValueId x = Input(image.shape());
  const ValueId row = Reshape(x, {1, kCount});
  const ValueId pairs = Reshape(x, {kCount / 2, 2});
  const Attributes smooth = {{"mode", "linear"}, {"antialias", int64_t{1}}};
  int place = 0;
  for (const auto& [y, expected] :
       {std::pair{Op("ReduceMean", {x}), 200.1},
        {Op("ReduceSum", {x}), 200.1 * kCount},
        {Op("ReduceL2", {x}), 200.1 * 1024},
        {Op("Softmax", {row}), 1.0 / kCount},
        {Op("MatMul", {row, Fixed({kCount, 1}, {0.7F})}), 200.1 * 0.7 * kCount},
        {Op("Resize", {row, kNoValue, kNoValue, List({1, 1})}, smooth), 200.1},
        {Op("Resize", {pairs, kNoValue, kNoValue, List({1, 2})}, smooth),
         200.1},
        {Op("RoiAlign",
            {x, Fixed<float>({1, 4}, {1, 1, 1000, 1000}), List({0})}),
         200.1}}) {
    EXPECT_NEAR(ValuesOf(Run(y, image)).back() / expected, 1, 2e-5) << place;
    ++place;
  }
}

TEST_F(OperatorsTest, AnAntialiasedResizeCountsItsWholeFilter) {
  const ValueId x = Input({1, 1, 5, 400});
  const ValueId y = Op("Resize", {x, kNoValue, kNoValue, List({1, 1, 10, 40})},
                       {{"mode", "linear"}, {"antialias", int64_t{1}}});
  EXPECT_EQ(Count(y).flops, 10 * 40 * (2 * (2 * 20) - 1));
}

TEST_F(OperatorsTest, RoiAlignReadsNothingForASampleOutsideTheImage) {
  // Of the four samples, only that at (2, 2) is inside.
  const Tensor image = TensorOf<float>(
      {1, 1, 3, 3}, {INFINITY, 0, INFINITY, 0, -8, -8, INFINITY, -8, -8});
  const std::vector<ValueId> inputs = {
      Input(image.shape()), Fixed<float>({1, 4}, {0.5F, 0.5F, 8.5F, 8.5F}),
      List({0})};
  for (const auto& [mode, expected] : {std::pair{"avg", -2}, {"max", 0}}) {
    const ValueId y = Op("RoiAlign", inputs,
                         {{"mode", mode}, {"sampling_ratio", int64_t{2}}});
    EXPECT_THAT(ValuesOf(Run(y, image)), ElementsAre(expected)) << mode;
  }
}

TEST_F(OperatorsTest, ADynamicallyQuantizedConvolutionIsCounted) {
  const std::vector<ValueId> x =
      Ops("DynamicQuantizeLinear", {Input({1, 3, 8, 8})}, 3);
  const Row total =
      Count(Op("ConvInteger", {x[0], Fixed<uint8_t>({4, 3, 3, 3}), x[2]},
               {{"pads", Integers{1, 1, 1, 1}}}));
  EXPECT_EQ(total.macs, 6912);
  EXPECT_EQ(total.params, 108);
  EXPECT_EQ(total.unknown_layers, 0);
}

TEST_F(OperatorsTest, IntegerProductsAreExactFarBeyondFloat32) {
  for (const int64_t depth : {258, 259, 5000, 32896}) {
    *static_cast<GraphWriter*>(this) = {};
    Tensor a = Bytes<uint8_t>({1, depth});
    Tensor b = Bytes<int8_t>({1, depth});
    int32_t sum = 0;
    for (int64_t i = 0; i < depth; ++i) {
      // All of one sign, and most of them large.
      sum += (a.data<uint8_t>()[i] |= 0xC0) *
             ((b.data<int8_t>()[i] |= -128) - 127);
    }
    const ValueId x = Input(a.shape(), DType::kUInt8);
    const ValueId w = Fixed(std::move(b));
    const ValueId zero = Fixed<int8_t>({}, {127});
    const ValueId product =
        Op("MatMulInteger", {x, Reshape(w, {depth, 1}), kNoValue, zero});
    EXPECT_THAT(ValuesOf<int32_t>(Run(product, a)), ElementsAre(sum));
    const ValueId conv = Op(
        "ConvInteger",
        {Reshape(x, {1, depth, 1}), Reshape(w, {1, depth, 1}), kNoValue, zero});
    EXPECT_THAT(ValuesOf<int32_t>(Run(conv, a)), ElementsAre(sum));
  }
}

TEST_F(OperatorsTest, AQuantizedGemmTakesItsAlphaIntoAnInt8Kernel) {
  const Tensor a = Bytes<uint8_t>({1, 20});
  const Tensor b = Bytes<int8_t>({20, 6});
  const ValueId y =
      Op("com.microsoft.QGemm",
         {Input(a.shape(), DType::kUInt8), Real(0.02F),
          Fixed<uint8_t>({}, {120}), Fixed(b.shape(), ValuesOf<int8_t>(b)),
          Real(0.01F), Fixed<int8_t>({}, {0}), Fixed<int32_t>({6}, {4000}),
          Real(0.3F), Fixed<uint8_t>({}, {128})},
         {{"alpha", 3.0F}});
  const std::vector<uint8_t> result = ValuesOf<uint8_t>(Run(y, a));
  for (int n = 0; n < 6; ++n) {
    int sum = 4000;
    for (int k = 0; k < 20; ++k) {
      sum += (a.data<uint8_t>()[k] - 120) * b.data<int8_t>()[6 * k + n];
    }
    EXPECT_NEAR(result[n],
                std::clamp(3 * 0.02 * 0.01 * sum / 0.3 + 128, 0.0, 255.0),
                0.501);
  }
  const Profile profile =
      TimeModel(ModelGiving({y}), context, {shapes}, {0, 1}).value();
  ASSERT_EQ(profile.steps.size(), 1U);
  EXPECT_TRUE(profile.steps[0].int8);
  EXPECT_EQ(profile.layers[0].measured->fused_into, "");
  EXPECT_EQ(profile.total.macs, 120);
}

TEST_F(OperatorsTest, LayoutsAndFusionChangeNothingAndRunsAllocateNothing) {
  const Tensor image = random.Floats({2, 4, 6, 6});
  const Model model = ModelGiving(OneOfEach(Input(image.shape())));
  const std::vector<Tensor> expected =
      RunModel(model, context, {image}, {.fuse = false}).value();
  ASSERT_OK_AND_ASSIGN(
      Executor executor,
      Executor::Create(model, context, {shapes, Layout::kChannelsLast}));
  const Tensor pixels = Tensor::CopyOf(image, Layout::kChannelsLast).value();
  std::vector<Tensor> outputs = executor.AllocateOutputs().value();
  for (Tensor& output : outputs) {
    std::ranges::fill(output.elements<float>(), NAN);
    std::ranges::fill(output.elements<int64_t>(), -7);
  }
  const std::vector<TensorView> views(outputs.begin(), outputs.end());
  ASSERT_OK(executor.Run(context, {pixels}, views));
  for (size_t i = 0; i < outputs.size(); ++i) {
    SCOPED_TRACE(i);
    EXPECT_THAT(
        ValuesOf(outputs[i]),
        testing::Pointwise(testing::FloatNear(1e-5F), ValuesOf(expected[i])));
    EXPECT_EQ(ValuesOf<int64_t>(outputs[i]), ValuesOf<int64_t>(expected[i]));
  }
  EXPECT_EQ(test::CountAllocations(
                [&] { EXPECT_OK(executor.Run(context, {pixels}, views)); }),
            0);
}

TEST_F(OperatorsTest, SkippingPaddingChangesNoResult) {
  int cut = 0;
  int trimmed = 0;
  for (int trial = 0; trial < 150; ++trial) {
    *static_cast<GraphWriter*>(this) = {};
    Integers image = {2, 2};
    Integers filter = {32, 2};
    Integers strides;
    Integers dilations;
    Integers pads(2 * random.Int(1, 3));
    for (size_t a = 0; a < pads.size() / 2; ++a) {
      image.push_back(random.Int(1, 14));
      filter.push_back(random.Int(2, 3));
      strides.push_back(random.OneOf({1, 1, 2}));
      dilations.push_back(random.Int(3, 12));
      pads[a] = dilations[a] + random.OneOf({0, 0, 1});
      pads[a + pads.size() / 2] = dilations[a];
    }
    const Tensor input = random.Floats(Shape(image));
    const Model model = ModelGiving({Op(
        "Relu",
        {Op("Conv", {Input(input.shape()), Noise(Shape(filter)), Noise({32})},
            {{"strides", strides},
             {"dilations", dilations},
             {"pads", pads}})})});
    EXPECT_THAT(ValuesOf(RunModel(model, context, {input}).value()[0]),
                testing::Pointwise(
                    testing::FloatNear(1e-5F),
                    ValuesOf(RunModel(model, context, {input}, {.fuse = false})
                                 .value()[0])));
    const Profile profile = TimeModel(model, context, {shapes}, {0, 1}).value();
    int64_t macs = 0;
    for (const StepProfile& step : profile.steps) macs += step.macs;
    if (macs < profile.total.macs) ++(profile.steps.size() > 2 ? cut : trimmed);
  }
  EXPECT_GT(cut, 5);
  EXPECT_GT(trimmed, 5);
}

TEST_F(OperatorsTest, LargeAttentionIsDoneInBlocksOfRows) {
  const Tensor query = random.Floats({1, 2, 301, 4});
  const Model model = ModelGiving(
      {Op("Attention", {Input(query.shape()), Noise({1, 2, 1800, 4}),
                        Noise({1, 2, 1800, 3})})});
  EXPECT_THAT(
      ValuesOf(RunModel(model, context, {query}).value()[0]),
      testing::Pointwise(
          testing::FloatNear(1e-6F),
          ValuesOf(
              RunModel(model, context, {query}, {.fuse = false}).value()[0])));
  const Profile profile = TimeModel(model, context, {shapes}, {0, 1}).value();
  EXPECT_EQ(profile.total.macs, 2 * 301 * 1800 * (4 + 3));
  EXPECT_LT(profile.peak_bytes, 301 * 1800 * 4);
}

TEST_F(OperatorsTest, TheQuantizerKeepsResizesAndAllConvolutionsInInt8) {
  const Attributes padded = {{"pads", Integers(6, 1)}};
  ValueId x = Op("Relu", {Op("Conv", {Input({1, 2, 64}), Noise({8, 2, 1})})});
  x = Op("Conv", {Reshape(x, {1, 8, 4, 4, 4}), Noise({8, 8, 3, 3, 3})}, padded);
  x = Op("ConvTranspose",
         {Reshape(x, {1, 8, 8, 8}), Noise({8, 3, 4, 4}), Noise({6})},
         {{"strides", Integers{2, 2}}, {"group", int64_t{2}}});
  const ValueId row = Fixed({6}, {0.5F, 2, 1, 3, 0.7F, 1.5F});
  x = Op("BatchNormalization", {x, row, Noise({6}), Noise({6}), Fixed({6})});
  const ValueId twice = Fixed({4}, {1, 1, 2, 2});
  x = Op("Resize", {x, kNoValue, twice});
  x = Op("Resize", {x, kNoValue, twice}, {{"mode", "linear"}});
  const Model model = ModelGiving({Op("Conv", {x, Noise({2, 6, 1, 1})})});
  const Samples samples = {
      8, [](int64_t i) {
        std::vector<Tensor> sample;
        sample.push_back(test::Random(i).Floats({1, 2, 64}));
        return sample;
      }};
  ASSERT_OK_AND_ASSIGN(
      const QuantizedModel int8,
      QuantizeModel(model, context, samples, {.timed_runs = 0}));
  const Profile profile =
      TimeModel(int8.model, context, {shapes}, {0, 1}).value();
  std::string kernels;
  for (const StepProfile& step : profile.steps) {
    if (step.bytes > 0) kernels += step.type + (step.int8 ? " " : "(float) ");
  }
  EXPECT_EQ(
      kernels,
      "QuantizeLinear(float) Conv Conv ConvTranspose Resize Resize Conv ");

  // Against the model as it was given, whose batch norm nothing has folded.
  const Tensor input = std::move(samples.read(0).value()[0]);
  const Floats exact =
      ValuesOf(RunModel(model, context, {input}, {.fuse = false}).value()[0]);
  const Floats rounded =
      ValuesOf(RunModel(int8.model, context, {input}).value()[0]);
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    signal += exact[i] * exact[i];
    noise += (exact[i] - rounded[i]) * (exact[i] - rounded[i]);
  }
  EXPECT_GT(10 * std::log10(signal / noise), 25);
}

TEST_F(OperatorsTest, AWrongNodeIsNamed) {
  const Tensor image = random.Floats({1, 4, 2, 2});
  const ValueId x = Input();
  const ValueId far = Fixed<int64_t>({1, 1, 1, 1}, {9});
  const auto expect = [&](const char* op, const std::vector<ValueId>& inputs,
                          const Attributes& attributes, const char* cause) {
    const ValueId y = Op(op, inputs, attributes);
    graph.nodes.back().name = "culprit";
    EXPECT_TRUE(Fails(Try(y, image), "'culprit'", cause)) << op;
    graph.nodes.pop_back();
  };
  expect("Resize", {x, kNoValue, Fixed({4}, {-1})}, {}, "a scale is -1");
  expect("Resize", {x, kNoValue, Fixed({4})}, {{"mode", "area"}},
         "'area', not nearest");
  expect("Resize", {x}, {}, "either scales or sizes");
  expect("ConvTranspose", {x, Fixed({3, 1, 1, 1})}, {}, "channels");
  expect("DepthToSpace", {x}, {{"blocksize", int64_t{3}}}, "blocks of 3x3");
  expect("GroupNormalization", {x, Fixed({4}), Fixed({4})},
         {{"num_groups", int64_t{3}}}, "3 equal groups");
  expect("TopK", {x, List({3})}, {}, "cannot take 3");
  expect("Tile", {x, List({1, 1, -1, 1})}, {}, "a repeat is -1");
  expect("Einsum", {x}, {{"equation", "abc->a"}}, "does not name the axes");
  expect("GatherElements", {x, far}, {}, "index 9 is out of range");
  expect("ScatterND", {x, List({0, 4}), Fixed({2, 2})}, {},
         "index 4 is out of range");
  expect("RoiAlign", {x, Fixed({1, 4}), List({1})}, {}, "a batch index is 1");
  expect("LSTM", {Fixed({2, 1, 3}), Fixed({1, 8, 4}), Fixed({1, 8, 2})}, {},
         "W has shape 1x8x4");
  expect("Attention", {x, Fixed({1, 3, 2, 2}), x}, {}, "do not go together");
  expect("Mod", {far, List({0})}, {}, "division by zero");
  expect("Cast", {Real(300)}, {{"to", int64_t{2}}},
         "outside the range of uint8");
}

}  // namespace
}  // namespace strider::model
