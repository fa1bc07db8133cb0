#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

Value LayerNorm2d(ModelBuilder& net, const std::string& name, Value x) {
  const auto module = net.Module(name, "LayerNorm2d");
  x = LayerNorm(net, "", Permute(net, "", x, {0, 2, 3, 1}));
  return Permute(net, "", x, {0, 3, 1, 2});
}

Value Block(ModelBuilder& net, const std::string& name, Value x) {
  const auto module = net.Module(name, "CNBlock");
  const int64_t width = ChannelsOf(net, x);
  Value y;
  {
    const Sequential block(net, "block");
    y = net.Conv("0", x, BiasedConv(width, 7, 1, 3, width));
    y = LayerNorm(net, "2", Permute(net, "1", y, {0, 2, 3, 1}));
    y = LastAxisLinear(net, "3", y, 4 * width);
    y = LastAxisLinear(net, "5", Activate(net, "4", y, Function::kGelu), width);
    y = Permute(net, "6", y, {0, 3, 1, 2});
  }
  const Value scale = Parameter(net, "layer_scale", {width, 1, 1}, 0.5F, 1);
  return net.Add("", net.Mul("", scale, y), x);
}

struct ConvNeXt {
  Value operator()(ModelBuilder& net, Value x) const {
    x = net.AdaptiveAveragePool("avgpool", Features(net, x), {1, 1});
    const Sequential classifier(net, "classifier");
    x = net.Flatten("1", LayerNorm2d(net, "0", x));
    return net.Linear("2", x, kClasses);
  }

  Value Features(ModelBuilder& net, Value x) const {
    Sequential features(net, "features");
    for (int s = 0; s < 4; ++s) {
      if (s == 0) {
        const Sequential stem(net, features.Next(), "Conv2dNormActivation");
        x = LayerNorm2d(net, "1", net.Conv("0", x, BiasedConv(width, 4, 4, 0)));
      } else {
        const Sequential downsample(net, features.Next());
        x = net.Conv("1", LayerNorm2d(net, "0", x),
                     BiasedConv(width << s, 2, 2, 0));
      }
      Sequential stage(net, features.Next());
      for (int i = 0; i < (s == 2 ? third_stage_blocks : 3); ++i) {
        x = Block(net, stage.Next(), x);
      }
    }
    return x;
  }

  int64_t width;  // Of the first stage. Each later one doubles it.
  int third_stage_blocks;
};

}  // namespace

std::vector<Network> ConvNeXts() {
  return {
      {"convnext_tiny", ConvNeXt{96, 9}},
      {"convnext_small", ConvNeXt{96, 27}},
      {"convnext_base", ConvNeXt{128, 27}},
      {"convnext_large", ConvNeXt{192, 27}},
  };
}

}  // namespace strider::model::zoo
