// ShuffleNetV2.

#include <array>

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

constexpr Norm kNormRelu = {Function::kRelu};
constexpr int kBlocks[] = {4, 8, 4};

Value FilterAndMix(ModelBuilder& net, Sequential& branch, Value x,
                   int64_t channels, int64_t stride) {
  const int64_t inputs = ChannelsOf(net, x);
  x = ConvNorm(net, branch, x,
               SquareConv(inputs, 3, stride, inputs, kLinearGain));
  return ConvNorm(net, branch, x, SquareConv(channels, 1), kNormRelu);
}

// Each of two branches gives `half` of the channels.
Value Block(ModelBuilder& net, const std::string& name, Value x, int64_t half,
            int64_t stride) {
  const auto block = net.Module(name, "InvertedResidual");
  Value left;
  if (stride == 1) {
    left = Narrow(net, x, 1, 0, half);
    x = Narrow(net, x, 1, half, half);
  } else {
    Sequential branch(net, "branch1");
    left = FilterAndMix(net, branch, x, half, stride);
  }
  {
    Sequential branch(net, "branch2");
    x = ConvNorm(net, branch, x, SquareConv(half, 1), kNormRelu);
    x = FilterAndMix(net, branch, x, half, stride);
  }
  return ShuffleChannels(net, net.Concat("", {left, x}));
}

struct ShuffleNet {
  Value operator()(ModelBuilder& net, Value x) const {
    const auto conv = [&](const char* name, const ConvLayer& layer) {
      Sequential unit(net, name);
      return ConvNorm(net, unit, x, layer, kNormRelu);
    };
    x = net.MaxPool("maxpool", conv("conv1", SquareConv(24, 3, 2)),
                    SquarePool(3, 2, 1));
    for (int s = 0; s < 3; ++s) {
      Sequential stage(net, "stage" + std::to_string(s + 2));
      for (int i = 0; i < kBlocks[s]; ++i) {
        x = Block(net, stage.Next(), x, widths[s] / 2, i == 0 ? 2 : 1);
      }
    }
    x = MeanOfPixels(net, conv("conv5", SquareConv(widths[3], 1)));
    return net.Linear("fc", x, kClasses);
  }

  std::array<int64_t, 4> widths;  // Of the stages and the last convolution.
};

}  // namespace

std::vector<Network> ShuffleNets() {
  return {
      {"shufflenet_v2_x0_5", ShuffleNet{{48, 96, 192, 1024}}},
      {"shufflenet_v2_x1_0", ShuffleNet{{116, 232, 464, 1024}}},
      {"shufflenet_v2_x1_5", ShuffleNet{{176, 352, 704, 1024}}},
      {"shufflenet_v2_x2_0", ShuffleNet{{244, 488, 976, 2048}}},
  };
}

}  // namespace strider::model::zoo
