#include <array>

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

// `suffix` numbers the three layers.
Value NormReluConv(ModelBuilder& net, const std::string& suffix, Value x,
                   const ConvLayer& conv) {
  x = net.Relu("relu" + suffix, net.BatchNorm("norm" + suffix, x));
  return net.Conv("conv" + suffix, x, conv);
}

struct DenseNet {
  Value operator()(ModelBuilder& net, Value x) const {
    x = net.Relu("", Features(net, x));
    return net.Linear("classifier", PoolAndFlatten(net, "", x), kClasses);
  }

  Value Features(ModelBuilder& net, Value x) const {
    const Sequential features(net, "features");
    x = net.Conv("conv0", x, SquareConv(2 * growth, 7, 2));
    x = net.Relu("relu0", net.BatchNorm("norm0", x));
    x = net.MaxPool("pool0", x, SquarePool(3, 2, 1));
    for (int stage = 0; stage < 4; ++stage) {
      const std::string number = std::to_string(stage + 1);
      x = Block(net, "denseblock" + number, x, layers[stage]);
      if (stage == 3) break;
      const auto transition = net.Module("transition" + number, "Transition");
      x = NormReluConv(net, "", x, SquareConv(ChannelsOf(net, x) / 2, 1));
      x = net.AveragePool("pool", x, SquarePool(2, 2));
    }
    return net.BatchNorm("norm5", x);
  }

  Value Block(ModelBuilder& net, const std::string& name, Value x,
              int count) const {
    const auto block = net.Module(name, "DenseBlock");
    std::vector<Value> parts = {x};
    for (int i = 1; i <= count; ++i) {
      const auto layer =
          net.Module("denselayer" + std::to_string(i), "DenseLayer");
      if (i > 1) x = net.Concat("", parts);
      x = NormReluConv(net, "1", x, SquareConv(4 * growth, 1));
      parts.push_back(NormReluConv(net, "2", x, SquareConv(growth, 3)));
    }
    return net.Concat("", parts);
  }

  std::array<int, 4> layers;
  int64_t growth = 32;
};

}  // namespace

std::vector<Network> DenseNets() {
  return {
      {"densenet121", DenseNet{{6, 12, 24, 16}}},
      {"densenet161", DenseNet{{6, 12, 36, 24}, 48}},
      {"densenet169", DenseNet{{6, 12, 32, 32}}},
      {"densenet201", DenseNet{{6, 12, 48, 32}}},
  };
}

}  // namespace strider::model::zoo
