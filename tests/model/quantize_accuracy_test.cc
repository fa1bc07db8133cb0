// What the quantizer does to keep a model right, on graphs that would go wrong
// without it.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "strider/core/memory.h"
#include "strider/model/executor.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/quantize.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr QuantizeTarget kTargets[] = {QuantizeTarget::kStrider,
                                       QuantizeTarget::kOnnxRuntime};
constexpr int64_t kChannels = 8;

class QuantizerTest : public testing::Test, protected GraphWriter {
 protected:
  Samples SamplesOf(int64_t count, int64_t first = 0) const {
    return {count, [=, this](int64_t index) {
              std::vector<Tensor> sample;
              sample.reserve(shapes.size());
              for (const Shape& shape : shapes)
                sample.push_back(draw(shape, first + index));
              return sample;
            }};
  }

  const QuantizationReport& Quantize(ValueId y, QuantizeOptions options = {}) {
    model = ModelGiving({y});
    options.timed_runs = 0;
    result = QuantizeModel(*model, context, SamplesOf(8), options).value();
    return result->report;
  }

  std::vector<float> Run(const Model& which, const Tensor& input) {
    return ValuesOf(RunModel(which, context, {input}).value()[0]);
  }

  // Of each channel of the output, on an input that calibration has not seen.
  std::vector<double> ChannelSqnrs(int64_t channels = kChannels) {
    const Tensor input = draw(shapes[0], 100);
    const std::vector<float> exact = Run(*model, input);
    const std::vector<float> rounded = Run(result->model, input);
    std::vector<double> signal(channels);
    std::vector<double> noise(channels);
    for (size_t i = 0; i < exact.size(); ++i) {
      signal[i * channels / exact.size()] += std::pow(exact[i], 2);
      noise[i * channels / exact.size()] += std::pow(exact[i] - rounded[i], 2);
    }
    for (int64_t c = 0; c < channels; ++c)
      signal[c] = 10 * std::log10(signal[c] / noise[c]);
    return signal;
  }

  // By the names of the layers.
  std::map<std::string, std::string> Reasons() const {
    std::map<std::string, std::string> reasons;
    for (const QuantizedLayer& layer : result->report.layers)
      reasons[layer.name] = layer.why_float;
    return reasons;
  }

  // The operators that give the first inputs of those that are `op`.
  std::vector<std::string> Feeding(const std::string& op) const {
    std::map<ValueId, std::string> makers;
    std::vector<std::string> feeding;
    for (const Node& node : ModelAccess::GraphOf(result->model).nodes) {
      makers[node.outputs[0]] = node.op;
      if (node.op == op) feeding.push_back(makers[node.inputs[0]]);
    }
    return feeding;
  }

  int StepsOfType(const std::string& type) {
    const Profile profile =
        TimeModel(result->model, context, {shapes}, {.warmup = 0, .runs = 1})
            .value();
    return std::ranges::count_if(profile.layers, [&](const Row& row) {
      return row.type == type && row.measured->fused_into.empty();
    });
  }

  // From one channel to the next, the size is multiplied by `ratio`.
  ValueId Graded(Tensor weights, float ratio, int axis = 0) {
    const Shape& shape = weights.shape();
    const int64_t run = shape.Stride(axis, Layout::kContiguous);
    for (int64_t i = 0; float& weight : weights.elements<float>())
      weight *= std::pow(ratio, static_cast<float>(i++ / run % shape[axis]));
    return Fixed(std::move(weights));
  }
  ValueId Conv(ValueId x, float ratio = 1, int64_t inputs = kChannels) {
    return Op("Conv",
              {x, Graded(random.Floats({kChannels, inputs, 1, 1}), ratio)});
  }
  ValueId Depthwise(ValueId x, float ratio = 1) {
    return Op("Conv", {x, Graded(random.Floats({kChannels, 1, 3, 3}), ratio)},
              {{"group", kChannels}});
  }
  ValueId Image() { return Input({1, kChannels, 16, 16}); }
  ValueId Concat(const std::vector<ValueId>& parts, int64_t axis = 1) {
    return Op("Concat", parts, {{"axis", axis}});
  }

  Context context = Context::Create({.threads = 2}).value();
  test::Random random{3};
  std::function<Tensor(const Shape&, int64_t)> draw = [](const Shape& shape,
                                                         int64_t index) {
    return test::Random(1000 + index).Floats(shape);
  };
  std::optional<Model> model;
  std::optional<QuantizedModel> result;
};

// The last channel is 2^-14 of the first, so with one scale it would be zeros.
TEST_F(QuantizerTest, ADepthwiseLayerHasAScaleForEachChannel) {
  const ValueId x = Image();
  const auto graded = [&] { return Conv(x, 0.25F); };
  const Attributes window = {{"kernel_shape", Integers{2, 2}}};
  const auto part = [&](int64_t start) {
    return Op("Slice", {graded(), List({start}), List({start + 4}), List({1})});
  };
  const ValueId gate = Op("Sigmoid", {Conv(Op("GlobalAveragePool", {x}))});
  const ValueId spread =
      Op("ConvTranspose", {x, Graded(random.Floats({8, 8, 2, 2}), 0.25F, 1)},
         {{"strides", Integers{2, 2}}});
  const std::map<std::string, ValueId> between = {
      {"nothing", graded()},
      {"relu", Op("Relu", {graded()})},
      {"clip", Op("Clip", {graded(), Real(0), Real(1)})},
      {"function", Op("HardSwish", {graded()})},
      {"max pool", Op("MaxPool", {graded()}, window)},
      {"average", Op("AveragePool", {graded()}, window)},
      {"residual", Op("Add", {graded(), graded()})},
      {"parts", Concat({part(4), part(0)})},
      {"rows", Concat({graded(), graded()}, 2)},
      {"resize",
       Op("Resize", {graded(), kNoValue, Fixed<float>({4}, {1, 1, 2, 2})})},
      {"transposed", spread},
      {"gate", Op("Mul", {gate, graded()})}};
  for (const auto& [name, value] : between) {
    const ValueId y = Depthwise(value, 4);
    for (const QuantizeTarget target : kTargets) {
      SCOPED_TRACE(name + (target == kTargets[0] ? "" : " for ONNX Runtime"));
      EXPECT_THAT(Quantize(y, {.target = target}).warnings, IsEmpty());
      EXPECT_THAT(ChannelSqnrs(), Each(Gt(24)));
      EXPECT_TRUE(result->report.layers.back().quantized);
      if (target != QuantizeTarget::kStrider) continue;
      EXPECT_EQ(StepsOfType("Mul"), name == "gate" ? 1 : 0);
    }
  }
}

TEST_F(QuantizerTest, ChannelsAreEqualizedBetweenDenseLayers) {
  const ValueId hidden = Op("Relu", {Conv(Image(), 0.4F)});
  Quantize(Op("Conv", {hidden, Graded(random.Floats({8, 8, 1, 1}), 2.5F, 1)}));
  EXPECT_THAT(ChannelSqnrs(), Each(Gt(28)));
}

TEST_F(QuantizerTest, ChannelsAreEqualizedBetweenMatrixProducts) {
  const ValueId first =
      Op("MatMul", {Input({1, 64, 8}), Graded(random.Floats({8, 8}), 0.4F, 1)});
  const ValueId hidden =
      Op("Relu", {Op("Add", {first, Graded(random.Floats({8}), 0.4F)})});
  Quantize(Op("MatMul", {hidden, Graded(random.Floats({8, 8}), 2.5F)}));
  EXPECT_GT(ChannelSqnrs(1)[0], 30);
}

TEST_F(QuantizerTest, TheBiasMakesUpForTheWeightsErrors) {
  draw = [](const Shape& shape, int64_t index) {
    Tensor image = test::Random(index).Floats(shape, 0.3F);
    for (float& value : image.elements<float>()) value += 1;
    return image;
  };
  // Each small weight rounds to 0, which would take 0.19 off every output.
  std::vector<float> weights(64, 0.003F);
  weights[0] = 1;
  Quantize(Op("Conv", {Input({1, 64, 16, 16}), Fixed({1, 64, 1, 1}, weights)}));
  EXPECT_GT(ChannelSqnrs(1)[0], 40);
}

TEST_F(QuantizerTest, AKernelsErrorsCancel) {
  draw = [](const Shape& shape, int64_t index) {
    return TensorOf<float>(shape, {index % 2 == 0 ? 1.0F : -1.0F});
  };
  std::vector<float> weights(49, 0.003F);
  weights[0] = 1;
  Quantize(Op("Conv", {Input({1, 1, 8, 8}), Fixed({1, 1, 7, 7}, weights)}),
           {.observer = ObserverKind::kMinMax});
  EXPECT_GT(ChannelSqnrs(1)[0], 40);  // Rounding each to the nearest gives 18.
}

TEST_F(QuantizerTest, BoxesAndScoresDoNotShareAScale) {
  draw = [](const Shape& shape, int64_t index) {
    return TensorOf<float>(
        shape, {index < 8 ? (1 + static_cast<float>(index)) / 8 : 1});
  };
  const ValueId x = Input({1, 1, 1, 1});
  const auto times = [&](float weight) {
    return Op("Conv", {x, Fixed<float>({1, 1, 1, 1}, {weight})});
  };
  const auto copy = [&](ValueId y) {
    return Op("Conv", {y, Fixed<float>({2, 2, 1, 1}, {1, 0, 0, 1})});
  };
  const ValueId channels = Concat({times(640), times(0.9F)});
  const ValueId rows =
      Reshape(Concat({times(640), times(0.9F)}, 2), {1, 2, 1, 1});
  const ValueId one_layer =
      Op("Conv", {x, Fixed<float>({2, 1, 1, 1}, {640, 0.9F})});
  for (const ValueId y : {channels, copy(channels), copy(rows), one_layer}) {
    for (const QuantizeTarget target : kTargets) {
      Quantize(y, {.target = target});
      EXPECT_THAT(Run(result->model, draw(shapes[0], 8)),
                  ElementsAre(testing::FloatNear(640, 6.4F),
                              testing::FloatNear(0.9F, 0.009F)))
          << y;
    }
  }
}

TEST_F(QuantizerTest, UnlikeRangesThatFactorsCannotEvenStayInFloat) {
  const ValueId x = Image();
  const ValueId large = Op("Mul", {Conv(x), Real(500)});
  Quantize(Conv(Concat({large, Conv(x)}, 2)));
  EXPECT_EQ(Reasons()["concat"], "unlike ranges");
  EXPECT_EQ(Reasons()["conv_2"], "unlike ranges");
  EXPECT_THAT(ChannelSqnrs(2 * kChannels), Each(Gt(30)));
}

TEST_F(QuantizerTest, WarnsOfASpoiltChannelInAnOutputThatLooksGood) {
  draw = [](const Shape& shape, int64_t index) {
    Tensor rows = test::Random(index).Floats(shape);
    for (float& value : rows.elements<float>().first(32)) value *= 1000;
    return rows;
  };
  const ValueId y = Reshape(
      Op("Conv", {Input({1, 1, 2, 32}), Fixed({1, 1, 1, 1})}), {1, 2, 32});
  const QuantizationReport& report = Quantize(y);
  EXPECT_GT(report.output_sqnr_db, 40);
  ASSERT_TRUE(report.worst_channel);
  EXPECT_EQ(report.worst_channel->index, 1);
  EXPECT_LT(report.worst_channel->sqnr_db, 3);
  EXPECT_THAT(report.warnings,
              ElementsAre(HasSubstr("1 of 2 output channels")));
}

TEST_F(QuantizerTest, ALayerInFloatGetsFloats) {
  const ValueId shared =
      Op("MaxPool", {Conv(Image())}, {{"kernel_shape", Integers{1, 1}}});
  const ValueId y = Concat(
      {Op("ConvTranspose", {shared, Fixed({8, 8, 1, 1})}), Conv(shared)});
  for (const QuantizeTarget target : kTargets) {
    Quantize(y, {.skip = {"ConvTranspose"}, .target = target});
    EXPECT_THAT(Feeding("ConvTranspose"), ElementsAre("MaxPool"));
    EXPECT_THAT(Feeding("MaxPool"), ElementsAre("Conv"));
    EXPECT_THAT(Feeding("Conv"), Each("DequantizeLinear"));
  }
}

TEST_F(QuantizerTest, EachTargetHasItsForm) {
  const ValueId x = Conv(Image());
  const ValueId y = Conv(Op("Add", {Op("HardSwish", {Conv(x)}), x}));
  EXPECT_THAT(Quantize(y).notices, Contains(HasSubstr("--target onnxruntime")));
  EXPECT_THAT(Feeding("HardSwish"), ElementsAre("Conv"));
  EXPECT_THAT(Feeding("Add"), ElementsAre("HardSwish"));
  EXPECT_TRUE(
      Quantize(y, {.target = QuantizeTarget::kOnnxRuntime}).reduce_range);
  EXPECT_THAT(Feeding("HardSwish"), ElementsAre("DequantizeLinear"));
  EXPECT_THAT(Feeding("Add"), ElementsAre("DequantizeLinear"));
  EXPECT_THAT(result->report.notices,
              testing::Not(Contains(HasSubstr("--target"))));
}

TEST_F(QuantizerTest, AvoidsWhatOnnxRuntimeGetsWrong) {
  const ValueId x = Image();
  const ValueId clipped = Conv(Op("Clip", {Conv(x), Real(-1), Real(1)}));
  const ValueId pooled = Conv(Op("AveragePool", {Conv(x)},
                                 {{"kernel_shape", Integers{3, 3}},
                                  {"strides", Integers{2, 2}},
                                  {"ceil_mode", int64_t{1}},
                                  {"count_include_pad", int64_t{1}}}));
  const ValueId one = Op("Conv", {x, Fixed({1, 8, 1, 1})});
  const ValueId certain =
      Conv(Op("Softmax", {one}, {{"axis", int64_t{1}}}), 1, 1);
  for (const QuantizeTarget target : kTargets) {
    Quantize(clipped, {.target = target});
    EXPECT_THAT(Feeding("Clip"), IsEmpty());
    EXPECT_THAT(ChannelSqnrs(), Each(Gt(28)));
    Quantize(pooled, {.target = target});
    EXPECT_THAT(Feeding("AveragePool"), ElementsAre("Conv"));
    Quantize(certain, {.target = target});
    EXPECT_THAT(Feeding("Softmax"), ElementsAre("Conv"));
  }
}

TEST_F(QuantizerTest, AnOldSoftmaxKeepsItsMeaningAtAnotherSize) {
  const ValueId y =
      Op("Softmax", {Op("Conv", {Input({1, 1, 1, 1}), Fixed({2, 1, 1, 1})})},
         {{"axis", int64_t{1}}});
  for (Node& node : graph.nodes) node.opset = 11;
  Quantize(y);
  EXPECT_THAT(Run(result->model, TensorOf<float>({1, 1, 1, 2}, {0.5F})),
              Each(testing::FloatEq(0.25F)));
}

TEST_F(QuantizerTest, CalibratesOnSamplesOfEverySize) {
  draw = [](const Shape& /*shape*/, int64_t index) {
    const bool wide = index % 2 == 0;
    return test::Random(index).Floats({1, 8, 8, wide ? 12 : 8}, wide ? 10 : 1);
  };
  model = ModelGiving({Conv(Conv(Image()))});
  result = QuantizeModel(*model, context, SamplesOf(4, 1), {.timed_runs = 4})
               .value();
  EXPECT_THAT(ChannelSqnrs(), Each(Gt(28)));
}

TEST_F(QuantizerTest, CalibratesEachOfSeveralInputs) {
  draw = [](const Shape& shape, int64_t index) {
    return test::Random(index).Floats(shape, shape.rank() == 4 ? 1 : 50);
  };
  const ValueId image = Conv(Image());
  const ValueId gain = Op("Conv", {Reshape(Input({8}), {1, 8, 1, 1}),
                                   Fixed(random.Floats({8, 8, 1, 1}))});
  EXPECT_GT(Quantize(Op("Mul", {image, gain})).output_sqnr_db, 30);
  EXPECT_THAT(Feeding("Conv"),
              ElementsAre("DequantizeLinear", "DequantizeLinear"));
}

TEST_F(QuantizerTest, NoFactorsLieAlongAnAxisThatMayChange) {
  draw = [](const Shape& shape, int64_t index) {
    Tensor tokens = test::Random(index).Floats(shape);
    for (float& x : tokens.elements<float>().first(kChannels)) x *= 10;
    return tokens;
  };
  const auto multiply = [&](ValueId x) {
    return Op("MatMul", {x, Fixed(random.Floats({8, 8}))});
  };
  const ValueId x = Input({1, 12, kChannels});
  const ValueId normal = Op("LayerNormalization", {x, Fixed({8})});
  for (const ValueId y :
       {multiply(Op("LeakyRelu", {Op("Add", {x, multiply(normal)})})),
        multiply(Op("Tanh", {Op("LeakyRelu", {multiply(x)})}))}) {
    for (const QuantizeTarget target : kTargets) {
      shapes[0][1] = 12;
      Quantize(y, {.target = target});
      const double as_calibrated = ChannelSqnrs(1)[0];
      shapes[0][1] = 20;
      EXPECT_NEAR(ChannelSqnrs(1)[0], as_calibrated, 3);
    }
  }
}

TEST_F(QuantizerTest, NorBeforeAClipWhoseBoundMayChange) {
  const ValueId x = Image();
  const ValueId width =
      Op("Cast", {Op("Gather", {Op("Shape", {x}), Fixed<int64_t>({}, {3})})},
         {{"to", int64_t{1}}});
  const ValueId bound = Op("Div", {width, Real(8)});
  Quantize(Conv(Op("Clip", {Conv(x, 0.6F), Real(0), bound})));
  shapes[0][3] = 2;
  EXPECT_THAT(ChannelSqnrs(1), Each(Gt(22)));
}

TEST_F(QuantizerTest, ABiasThatIsASumGetsItsFactors) {
  const ValueId product =
      Op("MatMul", {Input({16, 8}), Graded(random.Floats({8, 8}), 0.5F, 1)});
  const ValueId hidden =
      Op("Relu", {Op("Sum", {product, Graded(TensorOf({8}, {1}), 0.5F)})});
  Quantize(Op("MatMul", {hidden, Graded(random.Floats({8, 8}), 2)}));
  EXPECT_THAT(ChannelSqnrs(1), Each(Gt(30)));
}

// One scale for the input makes zeros of all but its first channel.
class ErasingTest : public QuantizerTest {
 protected:
  ErasingTest() {
    draw = [](const Shape& shape, int64_t index) {
      Tensor image = test::Random(index).Floats(shape);
      image.data<float>()[0] = 1e5F;
      return image;
    };
  }
  static QuantizeOptions MinMax() {
    return {.observer = ObserverKind::kMinMax};
  }
};

TEST_F(ErasingTest, OutputsOfIntegersAreJudgedToo) {
  const ValueId x = Conv(Input({1, 1, 16, 16}), 1, 1);
  const ValueId levels =
      Op("Cast", {Op("Mul", {Op("Sigmoid", {x}), Real(255)})},
         {{"to", int64_t{2}}});
  EXPECT_LT(Quantize(levels, MinMax()).output_sqnr_db, 25);
  for (const ValueId y : {Op("ArgMax", {x}, {{"axis", int64_t{1}}}),
                          Op("Greater", {x, Real(0)})}) {
    EXPECT_LT(Quantize(y, MinMax()).output_sqnr_db, 3);
    EXPECT_THAT(result->report.warnings,
                Contains(HasSubstr("above its error")));
  }
}

TEST_F(ErasingTest, ScoresBesideBoxesAreFoundInAnyLayoutOfHead) {
  const ValueId x = Input({1, 1, 8, 8});
  const ValueId scores = Op("Tanh", {Conv(x, 1, 1)});
  const ValueId head = Concat({Op("Add", {scores, Real(500)}), scores});
  const ValueId last =
      Op("Transpose", {head}, {{"perm", Integers{0, 2, 3, 1}}});
  for (const ValueId y :
       {head, last, Reshape(last, {1, 2, 4, 8, 16}), Reshape(head, {16, 64})}) {
    EXPECT_GT(Quantize(y, MinMax()).output_sqnr_db, 40);
    EXPECT_THAT(result->report.warnings,
                Contains(HasSubstr("output channels")));
  }
  const ValueId few = Op("Flatten", {Op("GlobalMaxPool", {head})});
  EXPECT_THAT(Quantize(few).notices, Contains(HasSubstr("give more samples")));
}

TEST_F(QuantizerTest, AProductTooDeepForInt32StaysInFloatAndSaysSo) {
  const ValueId y =
      Op("Gemm", {Input({1, 80000}), Fixed(random.Floats({80000, 2}))});
  EXPECT_THAT(Quantize(y).notices, Contains(HasSubstr("sums overflow int32")));
  EXPECT_EQ(Reasons()["gemm"], "sums overflow int32");
}

TEST_F(QuantizerTest, LeavesInFloatWhatInt8MakesSlower) {
  const ValueId x = Op("Exp", {Input({1, 8, 256, 256})});
  Quantize(Conv(Depthwise(Conv(Op("Exp", {Depthwise(x, 0.9F)}), 0.5F))),
           {.evaluation_samples = 1});
  EXPECT_EQ(Reasons()["conv"], "slower");
}

TEST_F(QuantizerTest, RanksLayersByWhatTheyDoToTheOutput) {
  // The first branch is the noisier in itself, but hardly counts.
  const ValueId x = Image();
  const ValueId faint = Op(
      "Mul",
      {Op("Sin", {Conv(Op("Exp", {Op("Mul", {x, Real(3)})}))}), Real(1e-4F)});
  const ValueId y = Op("Sub", {faint, Conv(x)});
  const QuantizationReport all = Quantize(y);
  Quantize(y, {.min_sqnr_db = all.output_sqnr_db + 10});
  EXPECT_EQ(Reasons()["conv"], "");
  EXPECT_EQ(Reasons()["conv_1"], "min-sqnr");
  EXPECT_GE(result->report.output_sqnr_db, all.output_sqnr_db + 10);
}

TEST_F(QuantizerTest, SearchesToABoundOnAnyMetric) {
  const ValueId y = Conv(Conv(Conv(Image())));
  const auto score = [](const Model& judged) -> absl::StatusOr<double> {
    const auto is_conv = [](const Node& node) {
      return node.op == "Conv" && node.inputs.size() == 3;
    };
    return 90.0 -
           std::ranges::count_if(ModelAccess::GraphOf(judged).nodes, is_conv);
  };
  QuantizeOptions options = {.metric = Metric{"mine", score}};
  EXPECT_EQ(Quantize(y, options).scores->int8_score, 87);
  for (const double drop : {0, 1, 2}) {
    options.max_drop = drop;
    const QuantizedScores scores = *Quantize(y, options).scores;
    EXPECT_EQ(scores.float_score, 90);
    EXPECT_EQ(scores.int8_score, 90 - drop);
  }
  EXPECT_TRUE(
      Fails(QuantizeModel(*model, context, SamplesOf(1), {.max_drop = 1}),
            "no metric"));
  options.max_drop = -1;
  EXPECT_TRUE(Fails(QuantizeModel(*model, context, SamplesOf(1), options),
                    "at least 0"));
}

TEST_F(QuantizerTest, Top1CountsEachSampleOnceInAFixedBatch) {
  draw = [](const Shape& shape, int64_t index) {
    Tensor scores = TensorOf<float>(shape, {0});
    scores.data<float>()[index % 3] = 1;
    return scores;
  };
  const ValueId x = Input({1, 3});
  graph.values[x].declared->axes = {{.size = 2, .fixed = true},
                                    {.size = 3, .fixed = true}};
  const Model scores = ModelGiving({Op("Relu", {x})});
  EXPECT_EQ(Top1(context, SamplesOf(5), {0, 1, 0, 0, 1}).score(scores).value(),
            80);
  EXPECT_TRUE(Fails(Top1(context, SamplesOf(1), {3}).score(scores),
                    "a label is 3", "0 to 2"));
  EXPECT_TRUE(
      Fails(Top1(context, SamplesOf(2), {0}).score(scores), "1 labels for 2"));
}

TEST_F(QuantizerTest, KeepsNoMoreTensorsThanTwoRunsDo) {
  ValueId y = Input({1, 8, 96, 96});
  for (int i = 0; i < 8; ++i) y = Op("Relu", {Conv(y)});
  model = ModelGiving({y});
  const int64_t idle = AllocatedBytes();
  int64_t running = 0;
  {
    Context own = Context::Create({.threads = 1}).value();
    const Tensor input = draw(shapes[0], 0);
    Executor executor = Executor::Create(*model, own, {shapes}).value();
    std::vector<Tensor> outputs = executor.AllocateOutputs().value();
    running = AllocatedBytes() - idle;
  }
  int64_t most = 0;
  const auto note = [&](const QuantizeProgress& /*progress*/) {
    most = std::max(most, AllocatedBytes() - idle);
  };
  EXPECT_OK(QuantizeModel(*model, context, SamplesOf(2),
                          {.timed_runs = 1, .on_progress = note}));
  EXPECT_GT(most, running / 2);
  EXPECT_LT(most, 2 * running);
}

}  // namespace
}  // namespace strider::model
