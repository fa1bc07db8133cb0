#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

struct Stage {
  int64_t expansion;
  int64_t channels;
  int blocks;
  int64_t stride;
};

constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2}, {6, 32, 3, 2},
                             {6, 64, 4, 2}, {6, 96, 3, 1}, {6, 160, 3, 2},
                             {6, 320, 1, 1}};

Value ConvNormRelu6(ModelBuilder& net, const std::string& name, Value x,
                    const ConvLayer& conv) {
  const Sequential unit(net, name, "Conv2dNormActivation");
  return net.Clip("2", net.BatchNorm("1", net.Conv("0", x, conv)), 0, 6);
}

Value InvertedResidual(ModelBuilder& net, const std::string& name, Value x,
                       const Stage& stage, int64_t stride) {
  const auto block = net.Module(name, "InvertedResidual");
  const int64_t inputs = ChannelsOf(net, x);
  const int64_t hidden = inputs * stage.expansion;
  Value y = x;
  {
    Sequential conv(net, "conv");
    if (stage.expansion != 1) {
      y = ConvNormRelu6(net, conv.Next(), y, SquareConv(hidden, 1));
    }
    y = ConvNormRelu6(net, conv.Next(), y,
                      SquareConv(hidden, 3, stride, hidden));
    // No ReLU follows, so there is none to make up for.
    y = net.Conv(conv.Next(), y,
                 SquareConv(stage.channels, 1, 1, 1, kGainWithNorm / 2));
    y = net.BatchNorm(conv.Next(), y);
  }
  return stride == 1 && inputs == stage.channels ? net.Add("", x, y) : y;
}

Value MobileNetV2(ModelBuilder& net, Value x) {
  {
    Sequential features(net, "features");
    x = ConvNormRelu6(net, features.Next(), x, SquareConv(32, 3, 2));
    for (const Stage& stage : kStages) {
      for (int i = 0; i < stage.blocks; ++i) {
        x = InvertedResidual(net, features.Next(), x, stage,
                             i == 0 ? stage.stride : 1);
      }
    }
    x = ConvNormRelu6(net, features.Next(), x, SquareConv(1280, 1));
  }
  x = net.Flatten("", net.AdaptiveAveragePool("", x, {1, 1}));
  const Sequential classifier(net, "classifier");
  return net.Linear("1", net.Dropout("0", x), kClasses);
}

}  // namespace

std::vector<Network> MobileNets() { return {{"mobilenet_v2", MobileNetV2}}; }

}  // namespace strider::model::zoo
