// AlexNet, VGG and SqueezeNet.

#include <algorithm>
#include <array>

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

Value ConvRelu(ModelBuilder& net, Sequential& parent, Value x,
               const ConvLayer& conv) {
  x = net.Conv(parent.Next(), x, conv);
  return net.Relu(parent.Next(), x);
}

Value LinearRelu(ModelBuilder& net, Sequential& parent, Value x) {
  x = net.Linear(parent.Next(), x, 4096);
  return net.Relu(parent.Next(), x);
}

Value AlexNet(ModelBuilder& net, Value x) {
  {
    Sequential features(net, "features");
    x = ConvRelu(net, features, x, BiasedConv(64, 11, 4, 2));
    x = net.MaxPool(features.Next(), x, SquarePool(3, 2));
    x = ConvRelu(net, features, x, BiasedConv(192, 5, 1, 2));
    x = net.MaxPool(features.Next(), x, SquarePool(3, 2));
    for (const int64_t channels : {384, 256, 256}) {
      x = ConvRelu(net, features, x, BiasedConv(channels, 3, 1, 1));
    }
    x = net.MaxPool(features.Next(), x, SquarePool(3, 2));
  }
  x = net.Flatten("", net.AdaptiveAveragePool("avgpool", x, {6, 6}));
  Sequential classifier(net, "classifier");
  for (int i = 0; i < 2; ++i) {
    x = LinearRelu(net, classifier, net.Dropout(classifier.Next(), x));
  }
  return net.Linear(classifier.Next(), x, kClasses);
}

struct Vgg {
  Value operator()(ModelBuilder& net, Value x) const {
    x = net.AdaptiveAveragePool("avgpool", Features(net, x), {7, 7});
    x = net.Flatten("", x);
    Sequential classifier(net, "classifier");
    for (int i = 0; i < 2; ++i) {
      x = LinearRelu(net, classifier, x);
      x = net.Dropout(classifier.Next(), x);
    }
    return net.Linear(classifier.Next(), x, kClasses);
  }

  Value Features(ModelBuilder& net, Value x) const {
    Sequential features(net, "features");
    for (int stage = 0; stage < 5; ++stage) {
      ConvLayer conv = BiasedConv(std::min(64 << stage, 512), 3, 1, 1);
      if (batch_norm) conv.gain = kGainWithNorm;
      for (int i = 0; i < convs[stage]; ++i) {
        x = net.Conv(features.Next(), x, conv);
        if (batch_norm) x = net.BatchNorm(features.Next(), x);
        x = net.Relu(features.Next(), x);
      }
      x = net.MaxPool(features.Next(), x, SquarePool(2, 2));
    }
    return x;
  }

  std::array<int, 5> convs;
  bool batch_norm = false;
};

Value Fire(ModelBuilder& net, const std::string& name, Value x,
           int64_t squeezed) {
  const auto fire = net.Module(name, "Fire");
  const auto conv = [&](const std::string& layer, int64_t channels,
                        int64_t kernel) {
    const Value y =
        net.Conv(layer, x, BiasedConv(channels, kernel, 1, kernel / 2));
    return net.Relu(layer + "_activation", y);
  };
  x = conv("squeeze", squeezed, 1);
  return net.Concat("", {conv("expand1x1", 4 * squeezed, 1),
                         conv("expand3x3", 4 * squeezed, 3)});
}

struct SqueezeNet {
  Value operator()(ModelBuilder& net, Value x) const {
    {
      Sequential features(net, "features");
      x = ConvRelu(net, features, x, stem);
      for (int i = 0; i < 8; ++i) {
        if (std::count(pool_before.begin(), pool_before.end(), i) != 0) {
          x = net.MaxPool(features.Next(), x, CeilPool(3, 2));
        }
        x = Fire(net, features.Next(), x, 16 * (i / 2 + 1));
      }
    }
    {
      Sequential classifier(net, "classifier");
      x = net.Dropout(classifier.Next(), x);
      x = ConvRelu(net, classifier, x, BiasedConv(kClasses, 1, 1, 0));
      x = net.AdaptiveAveragePool(classifier.Next(), x, {1, 1});
    }
    return net.Flatten("", x);
  }

  ConvLayer stem;
  std::array<int, 3> pool_before;  // These of the eight Fire modules.
};

}  // namespace

std::vector<Network> ClassicNets() {
  return {
      {"alexnet", AlexNet},
      {"vgg11", Vgg{{1, 1, 2, 2, 2}}},
      {"vgg11_bn", Vgg{{1, 1, 2, 2, 2}, true}},
      {"vgg13", Vgg{{2, 2, 2, 2, 2}}},
      {"vgg13_bn", Vgg{{2, 2, 2, 2, 2}, true}},
      {"vgg16", Vgg{{2, 2, 3, 3, 3}}},
      {"vgg16_bn", Vgg{{2, 2, 3, 3, 3}, true}},
      {"vgg19", Vgg{{2, 2, 4, 4, 4}}},
      {"vgg19_bn", Vgg{{2, 2, 4, 4, 4}, true}},
      {"squeezenet1_0", SqueezeNet{BiasedConv(96, 7, 2, 0), {0, 3, 7}}},
      {"squeezenet1_1", SqueezeNet{BiasedConv(64, 3, 2, 0), {0, 2, 4}}},
  };
}

}  // namespace strider::model::zoo
