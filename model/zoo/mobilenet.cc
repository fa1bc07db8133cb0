// MobileNetV2, MobileNetV3 and MNASNet.

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

using enum Function;

struct Stage {
  int64_t expansion;
  int64_t channels;
  int blocks;
  int64_t stride;  // Of the first block.
  int64_t kernel = 3;
};

constexpr Stage kV2Stages[] = {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2},
                               {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2},
                               {6, 320, 1, 1}};

constexpr Stage kMnasStages[] = {{3, 24, 3, 2},     {3, 40, 3, 2, 5},
                                 {6, 80, 3, 2, 5},  {6, 96, 2, 1},
                                 {6, 192, 4, 2, 5}, {6, 320, 1, 1}};

// The layers of an inverted residual block, as the next children of `parent`.
// With `nested`, each convolution that has a function is a module with it.
Value WidenFilterProject(ModelBuilder& net, Sequential& parent, Value x,
                         const Stage& stage, Function function, bool nested) {
  const auto conv = [&](const ConvLayer& layer) {
    x = nested ? ConvNorm(net, parent.Next(), x, layer, {function})
               : ConvNorm(net, parent, x, layer, {function});
  };
  const int64_t hidden = ChannelsOf(net, x) * stage.expansion;
  if (stage.expansion != 1) conv(SquareConv(hidden, 1));
  conv(SquareConv(hidden, stage.kernel, stage.stride, hidden));
  return ConvNorm(net, parent, x,
                  SquareConv(stage.channels, 1, 1, 1, kLinearGain));
}

// A stage's blocks, as the next children of `parent`.
Value InvertedResiduals(ModelBuilder& net, Sequential& parent, Value x,
                        Stage stage, bool is_v2) {
  for (int i = 0; i < stage.blocks; ++i, stage.stride = 1) {
    const auto block = net.Module(parent.Next(), "InvertedResidual");
    Value y;
    {
      Sequential layers(net, is_v2 ? "conv" : "layers");
      y = WidenFilterProject(net, layers, x, stage, is_v2 ? kRelu6 : kRelu,
                             /*nested=*/is_v2);
    }
    x = i > 0 ? net.Add("", x, y) : y;
  }
  return x;
}

Value MobileNetV2(ModelBuilder& net, Value x) {
  {
    Sequential features(net, "features");
    x = ConvNorm(net, features.Next(), x, SquareConv(32, 3, 2), {kRelu6});
    for (const Stage& stage : kV2Stages) {
      x = InvertedResiduals(net, features, x, stage, /*is_v2=*/true);
    }
    x = ConvNorm(net, features.Next(), x, SquareConv(1280, 1), {kRelu6});
  }
  return DropoutClassifier(net, PoolAndFlatten(net, "", x));
}

struct MnasNet {
  Value operator()(ModelBuilder& net, Value x) const {
    return DropoutClassifier(net, MeanOfPixels(net, Layers(net, x)));
  }

  Value Layers(ModelBuilder& net, Value x) const {
    Sequential layers(net, "layers");
    x = ConvNorm(net, layers, x, SquareConv(RoundChannels(32 * width), 3, 2),
                 {kRelu});
    x = WidenFilterProject(net, layers, x, {1, RoundChannels(16 * width), 1, 1},
                           kRelu, /*nested=*/false);
    for (Stage stage : kMnasStages) {
      stage.channels = RoundChannels(stage.channels * width);
      Sequential blocks(net, layers.Next());
      x = InvertedResiduals(net, blocks, x, stage, /*is_v2=*/false);
    }
    return ConvNorm(net, layers, x, SquareConv(1280, 1), {kRelu});
  }

  double width;
};

struct V3Block {
  int64_t kernel;
  int64_t hidden;
  int64_t channels;
  int64_t stride;
  Function function;
  bool gated = false;
};

constexpr bool kGated = true;

constexpr V3Block kV3Large[] = {
    {3, 16, 16, 1, kRelu},
    {3, 64, 24, 2, kRelu},
    {3, 72, 24, 1, kRelu},
    {5, 72, 40, 2, kRelu, kGated},
    {5, 120, 40, 1, kRelu, kGated},
    {5, 120, 40, 1, kRelu, kGated},
    {3, 240, 80, 2, kHardSwish},
    {3, 200, 80, 1, kHardSwish},
    {3, 184, 80, 1, kHardSwish},
    {3, 184, 80, 1, kHardSwish},
    {3, 480, 112, 1, kHardSwish, kGated},
    {3, 672, 112, 1, kHardSwish, kGated},
    {5, 672, 160, 2, kHardSwish, kGated},
    {5, 960, 160, 1, kHardSwish, kGated},
    {5, 960, 160, 1, kHardSwish, kGated},
};

constexpr V3Block kV3Small[] = {
    {3, 16, 16, 2, kRelu, kGated},
    {3, 72, 24, 2, kRelu},
    {3, 88, 24, 1, kRelu},
    {5, 96, 40, 2, kHardSwish, kGated},
    {5, 240, 40, 1, kHardSwish, kGated},
    {5, 240, 40, 1, kHardSwish, kGated},
    {5, 120, 48, 1, kHardSwish, kGated},
    {5, 144, 48, 1, kHardSwish, kGated},
    {5, 288, 96, 2, kHardSwish, kGated},
    {5, 576, 96, 1, kHardSwish, kGated},
    {5, 576, 96, 1, kHardSwish, kGated},
};

struct MobileNetV3 {
  Value operator()(ModelBuilder& net, Value x) const {
    x = PoolAndFlatten(net, "avgpool", Features(net, x));
    const Sequential classifier(net, "classifier");
    x = Activate(net, "1", net.Linear("0", x, head_width), kHardSwish);
    return net.Linear("3", net.Dropout("2", x), kClasses);
  }

  Value Features(ModelBuilder& net, Value x) const {
    constexpr Norm kNorm = {kHardSwish, 1e-3F};
    Sequential features(net, "features");
    x = ConvNorm(net, features.Next(), x,
                 SquareConv(16, 3, 2, 1, kSwishStemGain), kNorm);
    for (const V3Block& row : blocks) {
      const int64_t quarter = row.hidden / 4;
      const InvertedBottleneck block = {
          .type = "InvertedResidual",
          .hidden = row.hidden,
          .channels = row.channels,
          .kernel = row.kernel,
          .stride = row.stride,
          .norm = {row.function, kNorm.epsilon},
          .excitation = {row.gated ? RoundChannels(quarter) : 0, kRelu,
                         kHardSigmoid}};
      x = block(net, features.Next(), x);
    }
    return ConvNorm(net, features.Next(), x,
                    SquareConv(6 * ChannelsOf(net, x), 1), kNorm);
  }

  absl::Span<const V3Block> blocks;
  int64_t head_width;
};

}  // namespace

std::vector<Network> MobileNetsV2() { return {{"mobilenet_v2", MobileNetV2}}; }

std::vector<Network> MobileNetsV3() {
  return {
      {"mobilenet_v3_small", MobileNetV3{kV3Small, 1024}},
      {"mobilenet_v3_large", MobileNetV3{kV3Large, 1280}},
  };
}

std::vector<Network> MnasNets() {
  return {
      {"mnasnet0_5", MnasNet{0.5}},
      {"mnasnet0_75", MnasNet{0.75}},
      {"mnasnet1_0", MnasNet{1.0}},
      {"mnasnet1_3", MnasNet{1.3}},
  };
}

}  // namespace strider::model::zoo
