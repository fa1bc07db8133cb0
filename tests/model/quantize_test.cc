#include "strider/model/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "strider/core/memory.h"
#include "strider/model/builder.h"
#include "strider/model/executor.h"
#include "strider/model/graph/graph.h"
#include "strider/model/profile.h"
#include "strider/tests/model/graph_writer.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::model {
namespace {

using test::Fails;

Model SmallNetwork() {
  ModelBuilder net("small");
  const ConvLayer conv = {8, {3, 3}, {.padding = Padding::Same()}};
  auto x = net.Conv("stem", net.Input("image", {1, 3, 12, 12}), conv);
  x = net.Relu("relu", net.BatchNorm("bn", x));
  x = net.MaxPool("pool", x, {.kernel = {2, 2}, .stride = {2, 2}});
  {
    const auto block = net.Module("block", "Block");
    const auto y = net.Clip("clip", net.Conv("conv1", x, conv), 0, 6);
    x = net.Relu("relu", net.Add("", net.Conv("conv2", y, conv), x));
  }
  x = net.Concat("cat",
                 {x, net.Conv("side", x, {.channels = 4, .bias = true})});
  x = net.Flatten("flat", net.AdaptiveAveragePool("mean", x, {1, 1}));
  net.Output("scores", net.Linear("fc", net.Dropout("drop", x), 10));
  return std::move(net).Build().value();
}

Tensor Image(int64_t seed) {
  test::Random random(seed);
  Tensor image = random.Floats({1, 3, 12, 12});
  const float offset = random.Real(-1, 1);
  for (float& value : image.elements<float>()) value += offset;
  return image;
}

Samples SamplesOf(int64_t count, const std::function<Tensor(int64_t)>& make) {
  return {count, [=](int64_t index) {
            std::vector<Tensor> sample;
            sample.push_back(make(index));
            return sample;
          }};
}

class QuantizeModelTest : public testing::Test {
 protected:
  QuantizedModel Quantized(QuantizeOptions options = {}) {
    options.timed_runs = 0;
    return QuantizeModel(model, context, images, options).value();
  }

  static std::map<std::string, QuantizedLayer> ByName(const QuantizedModel& q) {
    std::map<std::string, QuantizedLayer> layers;
    for (const QuantizedLayer& layer : q.report.layers)
      layers[layer.name] = layer;
    return layers;
  }

  // The operators that have a step of their own.
  std::string Steps(const Model& quantized) {
    const Profile profile =
        TimeModel(quantized, context, {}, {.warmup = 0, .runs = 1}).value();
    std::string steps;
    for (const Row& row : profile.layers) {
      if (row.measured->fused_into.empty()) steps += row.name + " ";
    }
    return steps;
  }

  Context context = Context::Create({.threads = 2}).value();
  Model model = SmallNetwork();
  const Samples images = SamplesOf(12, Image);
};

TEST_F(QuantizeModelTest, ConvertsOnceAndReportsWhatTheModelDoes) {
  QuantizeOptions options = {
      .evaluation = SamplesOf(40, [](int64_t i) { return Image(100 + i); }),
      .timed_runs = 4};
  ASSERT_OK_AND_ASSIGN(const QuantizedModel result,
                       QuantizeModel(model, context, images, options));
  EXPECT_EQ(
      Steps(result.model),
      "input.quantize stem pool block.conv1 block.conv2 side cat mean flat "
      "drop fc ");
  double signal = 0;
  double noise = 0;
  int agreeing = 0;
  for (int i = 0; i < 40; ++i) {
    const Tensor image = Image(100 + i);
    const auto before = RunModel(model, context, {image}).value();
    const auto after = RunModel(result.model, context, {image}).value();
    const float* exact = before[0].data<float>();
    const float* rounded = after[0].data<float>();
    for (int k = 0; k < 10; ++k) {
      signal += std::pow(exact[k], 2);
      noise += std::pow(exact[k] - rounded[k], 2);
    }
    agreeing +=
        static_cast<int>(std::max_element(exact, exact + 10) - exact ==
                         std::max_element(rounded, rounded + 10) - rounded);
  }
  const QuantizationReport& report = result.report;
  EXPECT_NEAR(report.output_sqnr_db, 10 * std::log10(signal / noise), 0.01);
  EXPECT_GT(report.output_sqnr_db, 30);
  EXPECT_EQ(report.top1_agreement, agreeing / 40.0);
  EXPECT_EQ(report.calibration_samples, 12);
  EXPECT_EQ(report.evaluation_samples, 40);
  EXPECT_LT(report.int8_bytes, report.float_bytes / 2);
  const bool timed = report.times.speedup().has_value();
  EXPECT_EQ(testing::Value(report.notices,
                           testing::Contains(testing::HasSubstr("too busy"))),
            !timed);

  auto layers = ByName(result);
  EXPECT_EQ(layers["block.conv2"].type, "Conv+Add+Relu");
  EXPECT_EQ(layers["block.conv2"].times.speedup().has_value(), timed);
  EXPECT_EQ(layers["stem"].own_sqnr_db, layers["stem"].accumulated_sqnr_db);
  EXPECT_GT(layers["side"].own_sqnr_db, layers["side"].accumulated_sqnr_db);
  EXPECT_EQ(layers["fc"].clipped, std::nullopt);
}

TEST_F(QuantizeModelTest, ALayersOwnErrorIsWhatItMakesAlone) {
  const QuantizedModel alone = Quantized({.skip = {"Conv"}});
  EXPECT_NEAR(*ByName(alone)["fc"].own_sqnr_db, alone.report.output_sqnr_db,
              0.01);
  EXPECT_NEAR(*ByName(alone)["fc"].damage_sqnr_db, alone.report.output_sqnr_db,
              1);
  EXPECT_EQ(ByName(alone)["pool"].why_float, "float input");
}

TEST_F(QuantizeModelTest, CountsWhatIsClipped) {
  const auto louder = [](int64_t i) {
    Tensor image = Image(i);
    for (float& value : image.elements<float>()) value *= 10;
    return image;
  };
  QuantizeOptions options = {.observer = ObserverKind::kMinMax};
  EXPECT_EQ(ByName(Quantized(options))["stem"].clipped, 0);
  options.evaluation = SamplesOf(3, louder);
  const double share = *ByName(Quantized(options))["stem"].clipped;
  EXPECT_GT(share, 0.1);
  EXPECT_LT(share, 0.6);  // ReLU's zeros are in range.
}

TEST_F(QuantizeModelTest, SkipsAndSeparates) {
  EXPECT_EQ(Steps(Quantized({.skip = {"block", "f?"}}).model),
            "input.quantize stem pool block.conv1 block.conv2 "
            "block.relu.quantize side cat "
            "mean flat drop fc ");
  EXPECT_THAT(Steps(Quantized({.separate_add = true}).model),
              testing::HasSubstr("block.conv2 block.add side"));
}

class QuantizeGraphTest : public QuantizeModelTest, protected GraphWriter {
 protected:
  ValueId Conv(ValueId x) {
    return Op("Conv", {x, Fixed(random.Floats({3, 3, 1, 1}))});
  }

  // The float output and the quantized one.
  std::pair<std::vector<float>, std::vector<float>> Outputs(
      ValueId y, const Tensor& input) {
    model = ModelGiving({y});
    const auto run = [&](const Model& which) {
      return ValuesOf(RunModel(which, context, {input}).value()[0]);
    };
    return {run(model), run(Quantized().model)};
  }

  double RelativeError(ValueId y, const Tensor& input) {
    const auto [exact, rounded] = Outputs(y, input);
    double errors = 0;
    double squares = 0;
    for (size_t i = 0; i < exact.size(); ++i) {
      errors += std::pow(rounded[i] - exact[i], 2);
      squares += std::pow(exact[i], 2);
    }
    return std::sqrt(errors / squares);
  }

  test::Random random{1};
};

TEST_F(QuantizeGraphTest, WhatFollowsFromAShapeIsNotFoldedIntoWeights) {
  const ValueId x = Input();
  const ValueId height =
      Op("Cast", {Op("Gather", {Op("Shape", {x}), List({2})})},
         {{"to", int64_t{1}}});
  const DeclaredAxis three = {.size = 3, .fixed = true};
  graph.values[x].declared->axes = {DeclaredAxis{}, three, DeclaredAxis{},
                                    DeclaredAxis{}};
  EXPECT_LT(
      RelativeError(Op("Div", {Conv(x), height}), random.Floats({1, 3, 4, 4})),
      0.1);
}

TEST_F(QuantizeGraphTest, LowScoresDoNotBecomeZeros) {
  const ValueId scores = Op("Sigmoid", {Op("Add", {Conv(Input()), Real(-2)})});
  const auto [exact, rounded] = Outputs(Op("Mul", {scores, Real(2)}), Image(0));
  for (size_t i = 0; i < exact.size(); ++i)
    EXPECT_NEAR(rounded[i] / exact[i], 1, 0.1) << exact[i];
}

TEST_F(QuantizeGraphTest, ALogarithmReadsFloats) {
  const ValueId scores = Op("Sigmoid", {Op("Mul", {Conv(Input()), Real(4)})});
  EXPECT_LT(RelativeError(Conv(Op("Log", {scores})), Image(0)), 0.03);
}

TEST_F(QuantizeModelTest, WeightsFillTheirRangeInEachChannel) {
  for (const int largest : {127, 64}) {
    const QuantizedModel result = Quantized({.reduce_range = largest == 64});
    int channels = 0;
    for (const Value& value : ModelAccess::GraphOf(result.model).values) {
      if (!value.constant || !value.name.ends_with(".weight_quantized"))
        continue;
      const Tensor weights = value.constant->Load().value();
      const int64_t depth = weights.shape().Stride(0, Layout::kContiguous);
      for (int64_t c = 0; c < weights.shape()[0]; ++c, ++channels) {
        const auto [low, high] = std::ranges::minmax(
            weights.elements<int8_t>().subspan(c * depth, depth));
        EXPECT_EQ(std::max<int>(-low, high), largest);
      }
    }
    EXPECT_EQ(channels, 8 + 8 + 8 + 4 + 10);
  }
}

TEST_F(QuantizeModelTest, KeepsTheBiasOfAChannelWhoseWeightsDied) {
  ModelBuilder net("dead");
  net.Output("y", net.Conv("conv", net.Input("x", {1, 3, 12, 12}),
                           {.channels = 4, .bias = true, .gain = 1e-24F}));
  ASSERT_OK_AND_ASSIGN(const QuantizedModel result,
                       QuantizeModel(std::move(net).Build().value(), context,
                                     images, {.timed_runs = 0}));
  EXPECT_GT(result.report.output_sqnr_db, 35);
}

TEST_F(QuantizeModelTest, PoolsHaveOnlyTheAttributesThatOnnxRuntimeTakes) {
  ModelBuilder net("pools");
  auto x = net.Conv("conv", net.Input("x", {1, 3, 12, 12}), {.channels = 4});
  net.Output("y", net.AveragePool("", net.MaxPool("", x, {}), {}));
  ASSERT_OK_AND_ASSIGN(const QuantizedModel result,
                       QuantizeModel(std::move(net).Build().value(), context,
                                     images, {.timed_runs = 0}));
  std::map<std::string, Attributes> attributes;
  for (const Node& node : ModelAccess::GraphOf(result.model).nodes) {
    attributes[node.op] = node.attributes;
  }
  EXPECT_FALSE(attributes.at("MaxPool").contains("count_include_pad"));
  EXPECT_FALSE(attributes.at("AveragePool").contains("dilations"));
}

TEST_F(QuantizeModelTest, LeavesTheWorstLayersInFloatToMeetABound) {
  const QuantizedModel all = Quantized();
  const double reached = all.report.output_sqnr_db;
  EXPECT_EQ(Quantized({.min_sqnr_db = reached}).report.output_sqnr_db, reached);

  const QuantizedModel better = Quantized({.min_sqnr_db = reached + 1});
  EXPECT_GE(better.report.output_sqnr_db, reached + 1);
  const auto count = [&](const std::string& why) {
    return std::ranges::count(better.report.layers, why,
                              &QuantizedLayer::why_float);
  };
  EXPECT_GT(count("min-sqnr"), 0);
  EXPECT_GT(count(""), 0);

  const QuantizationReport none = Quantized({.min_sqnr_db = 200}).report;
  EXPECT_EQ(none.output_sqnr_db, INFINITY);
  EXPECT_THAT(
      none.notices,
      testing::Contains(testing::HasSubstr("Every layer stays in float")));
}

TEST_F(QuantizeModelTest, MemoryDoesNotGrowWithTheSamples) {
  const auto peak = [&](int64_t count) {
    int64_t most = 0;
    int64_t calibrated = 0;
    const auto note = [&](const QuantizeProgress& progress) {
      most = std::max(most, AllocatedBytes());
      if (progress.phase == "calibrating") calibrated = progress.done;
    };
    EXPECT_OK(QuantizeModel(model, context, SamplesOf(count, Image),
                            {.timed_runs = 0, .on_progress = note}));
    EXPECT_EQ(calibrated, count);
    return most;
  };
  peak(2);  // The context's scratch grows.
  EXPECT_LE(peak(70), peak(2));
}

TEST_F(QuantizeModelTest, FillsAFixedBatch) {
  Graph graph = ModelAccess::GraphOf(model);
  graph.values[graph.inputs[0]].declared->axes->front() = {5, true};
  const QuantizeOptions options = {.observer = ObserverKind::kMinMax,
                                   .timed_runs = 0};
  ASSERT_OK_AND_ASSIGN(
      const QuantizedModel fives,
      QuantizeModel(ModelAccess::ModelOf(graph), context, images, options));
  EXPECT_EQ(fives.input_shapes[0], (Shape{5, 3, 12, 12}));
  EXPECT_EQ(fives.report.calibration_samples, 12);
  EXPECT_NEAR(fives.report.output_sqnr_db,
              Quantized(options).report.output_sqnr_db, 1);
}

TEST_F(QuantizeModelTest, RefusesWhatItCannotDo) {
  const auto with = [&](const Samples& samples,
                        const QuantizeOptions& options) {
    return QuantizeModel(model, context, samples, options);
  };
  const auto spoilt = [](int64_t i) {
    Tensor image = Image(i);
    if (i == 2) image.data<float>()[7] = NAN;
    return image;
  };
  const auto growing = [](int64_t i) {
    return test::Random(0).Floats({1, 3 + i, 12, 12});
  };
  EXPECT_TRUE(Fails(with({}, {}), "no samples"));
  EXPECT_TRUE(Fails(with(SamplesOf(3, spoilt), {}), "sample 2", "NaN"));
  EXPECT_TRUE(Fails(with(SamplesOf(2, growing), {}), "sample 1", "1x4x12x12"));
  EXPECT_TRUE(Fails(with(images, {.skip = {"blok"}}), "'blok' matches no"));
  EXPECT_TRUE(Fails(with(images, {.skip = {"*"}}), "nothing to quantize"));
  EXPECT_TRUE(Fails(with(images, {.min_sqnr_db = NAN}), "must be finite"));
  EXPECT_TRUE(
      Fails(with(images, {.observer = ObserverKind::kPerChannel}), "observer"));
  EXPECT_TRUE(Fails(QuantizeModel(Quantized().model, context, images),
                    "quantized already"));
}

}  // namespace
}  // namespace strider::model
