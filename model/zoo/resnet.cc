// ResNet, ResNeXt and wide ResNet.

#include <array>

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

struct ResNet {
  Value operator()(ModelBuilder& net, Value x) const {
    x = net.BatchNorm("bn1", net.Conv("conv1", x, SquareConv(64, 7, 2)));
    x = net.MaxPool("maxpool", net.Relu("relu", x), SquarePool(3, 2, 1));
    for (int stage = 0; stage < 4; ++stage) {
      Sequential layer(net, "layer" + std::to_string(stage + 1));
      for (int i = 0; i < blocks[stage]; ++i) {
        const auto block =
            net.Module(layer.Next(), bottleneck ? "Bottleneck" : "BasicBlock");
        x = Block(net, x, 64 << stage, stage > 0 && i == 0 ? 2 : 1);
      }
    }
    return net.Linear("fc", PoolAndFlatten(net, "avgpool", x), kClasses);
  }

  Value Block(ModelBuilder& net, Value x, int64_t planes,
              int64_t stride) const {
    const int64_t width = planes * group_width / 64 * groups;
    const int64_t channels = bottleneck ? 4 * planes : planes;
    const std::vector<ConvLayer> convs =
        bottleneck ? std::vector{SquareConv(width, 1),
                                 SquareConv(width, 3, stride, groups),
                                 SquareConv(channels, 1, 1, 1, kBranchGain)}
                   : std::vector{SquareConv(channels, 3, stride),
                                 SquareConv(channels, 3, 1, 1, kBranchGain)};
    Value y = x;
    for (size_t i = 0; i < convs.size(); ++i) {
      if (i > 0) y = net.Relu("relu", y);
      const std::string number = std::to_string(i + 1);
      y = net.BatchNorm("bn" + number, net.Conv("conv" + number, y, convs[i]));
    }
    if (stride != 1 || ChannelsOf(net, x) != channels) {
      const Sequential downsample(net, "downsample");
      x = net.BatchNorm("1", net.Conv("0", x, SquareConv(channels, 1, stride)));
    }
    return net.Relu("relu", net.Add("", y, x));
  }

  std::array<int, 4> blocks;
  bool bottleneck = true;
  int64_t groups = 1;
  int64_t group_width = 64;
};

}  // namespace

std::vector<Network> ResNets() {
  constexpr std::array k50 = {3, 4, 6, 3};
  constexpr std::array k101 = {3, 4, 23, 3};
  return {
      {"resnet18", ResNet{.blocks = {2, 2, 2, 2}, .bottleneck = false}},
      {"resnet34", ResNet{.blocks = k50, .bottleneck = false}},
      {"resnet50", ResNet{.blocks = k50}},
      {"resnet101", ResNet{.blocks = k101}},
      {"resnet152", ResNet{.blocks = {3, 8, 36, 3}}},
      {"resnext50_32x4d",
       ResNet{.blocks = k50, .groups = 32, .group_width = 4}},
      {"resnext101_32x4d",
       ResNet{.blocks = k101, .groups = 32, .group_width = 4}},
      {"resnext101_32x8d",
       ResNet{.blocks = k101, .groups = 32, .group_width = 8}},
      {"resnext101_64x4d",
       ResNet{.blocks = k101, .groups = 64, .group_width = 4}},
      {"wide_resnet50_2", ResNet{.blocks = k50, .group_width = 128}},
      {"wide_resnet101_2", ResNet{.blocks = k101, .group_width = 128}},
  };
}

}  // namespace strider::model::zoo
