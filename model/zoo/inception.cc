// GoogLeNet and Inception v3, without the auxiliary classifiers that only
// training runs.

#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

// Keeps the size.
ConvLayer Same(int64_t channels, int64_t height, int64_t width) {
  return {.channels = channels,
          .kernel = {height, width},
          .options = {.padding = Padding::Of(height / 2, width / 2)},
          .gain = kGainWithNorm};
}

ConvLayer Point(int64_t channels) { return Same(channels, 1, 1); }

ConvLayer Unpadded3x3(int64_t channels, int64_t stride) {
  return {.channels = channels,
          .kernel = {3, 3},
          .options = {.stride = {stride, stride}},
          .gain = kGainWithNorm};
}

Value BasicConv(ModelBuilder& net, const std::string& name, Value x,
                const ConvLayer& conv) {
  const auto module = net.Module(name, "BasicConv2d");
  return net.Relu("", net.BatchNorm("bn", net.Conv("conv", x, conv), 1e-3F));
}

struct Inception {
  const char* name;
  int64_t point;
  int64_t narrow[2];  // The channels of a 1x1 and of the 3x3 after it.
  int64_t wide[2];    // Likewise: torchvision has a 3x3 for the paper's 5x5.
  int64_t pooled;
};

constexpr Inception kStage3[] = {{"3a", 64, {96, 128}, {16, 32}, 32},
                                 {"3b", 128, {128, 192}, {32, 96}, 64}};
constexpr Inception kStage4[] = {{"4a", 192, {96, 208}, {16, 48}, 64},
                                 {"4b", 160, {112, 224}, {24, 64}, 64},
                                 {"4c", 128, {128, 256}, {24, 64}, 64},
                                 {"4d", 112, {144, 288}, {32, 64}, 64},
                                 {"4e", 256, {160, 320}, {32, 128}, 128}};
constexpr Inception kStage5[] = {{"5a", 256, {160, 320}, {32, 128}, 128},
                                 {"5b", 384, {192, 384}, {48, 128}, 128}};

Value Stage(ModelBuilder& net, Value x, absl::Span<const Inception> blocks) {
  const auto filtered = [&](const char* name, const int64_t(&channels)[2]) {
    const Sequential branch(net, name);
    const Value y = BasicConv(net, "0", x, Point(channels[0]));
    return BasicConv(net, "1", y, Same(channels[1], 3, 3));
  };
  const auto pooled = [&](int64_t channels) {
    const Sequential branch(net, "branch4");
    const Value y = net.MaxPool("0", x, SquarePool(3, 1, 1));
    return BasicConv(net, "1", y, Point(channels));
  };
  for (const Inception& block : blocks) {
    const auto module =
        net.Module(absl::StrCat("inception", block.name), "Inception");
    x = net.Concat("", {BasicConv(net, "branch1", x, Point(block.point)),
                        filtered("branch2", block.narrow),
                        filtered("branch3", block.wide), pooled(block.pooled)});
  }
  return x;
}

Value GoogLeNet(ModelBuilder& net, Value x) {
  x = BasicConv(net, "conv1", x, SquareConv(64, 7, 2));
  x = net.MaxPool("maxpool1", x, CeilPool(3, 2));
  x = BasicConv(net, "conv2", x, Point(64));
  x = BasicConv(net, "conv3", x, Same(192, 3, 3));
  x = Stage(net, net.MaxPool("maxpool2", x, CeilPool(3, 2)), kStage3);
  x = Stage(net, net.MaxPool("maxpool3", x, CeilPool(3, 2)), kStage4);
  x = Stage(net, net.MaxPool("maxpool4", x, CeilPool(2, 2)), kStage5);
  x = net.Dropout("dropout", PoolAndFlatten(net, "avgpool", x));
  return net.Linear("fc", x, kClasses);
}

// One of Inception v3's modules, while its branches are added.
class Mixed {
 public:
  Mixed(ModelBuilder& net, const std::string& name, const char* type, Value x)
      : net_(net), scope_(net.Module("Mixed_" + name, type)), input_(x) {}

  // A chain of convolutions, numbered if there are several.
  Mixed& Branch(const char* name, absl::Span<const ConvLayer> convs) {
    Value x = input_;
    for (size_t i = 0; i < convs.size(); ++i) {
      const std::string number =
          convs.size() > 1 ? absl::StrCat("_", i + 1) : "";
      x = BasicConv(net_, absl::StrCat("branch", name, number), x, convs[i]);
    }
    branches_.push_back(x);
    return *this;
  }

  // A chain that ends in a 1x3 and a 3x1 convolution, side by side.
  Mixed& Forked(const char* name, absl::Span<const ConvLayer> convs) {
    const auto conv = [&](size_t number, const char* side, Value x,
                          const ConvLayer& layer) {
      return BasicConv(net_, absl::StrCat("branch", name, "_", number, side), x,
                       layer);
    };
    Value x = input_;
    size_t number = 1;
    for (const ConvLayer& layer : convs) x = conv(number++, "", x, layer);
    branches_.push_back(
        net_.Concat("", {conv(number, "a", x, Same(384, 1, 3)),
                         conv(number, "b", x, Same(384, 3, 1))}));
    return *this;
  }

  // These add the last branch, and return all of them joined.
  Value WithAverage(int64_t channels) {
    nn::PoolOptions pool = SquarePool(3, 1, 1);
    pool.count_include_pad = true;
    const Value x = net_.AveragePool("", input_, pool);
    return JoinedWith(BasicConv(net_, "branch_pool", x, Point(channels)));
  }
  Value WithMax() {
    return JoinedWith(net_.MaxPool("", input_, SquarePool(3, 2)));
  }

 private:
  Value JoinedWith(Value last) {
    branches_.push_back(last);
    return net_.Concat("", branches_);
  }

  ModelBuilder& net_;
  ModelBuilder::ModuleScope scope_;
  Value input_;
  std::vector<Value> branches_;
};

Value InceptionV3(ModelBuilder& net, Value x) {
  x = BasicConv(net, "Conv2d_1a_3x3", x, Unpadded3x3(32, 2));
  x = BasicConv(net, "Conv2d_2a_3x3", x, Unpadded3x3(32, 1));
  x = BasicConv(net, "Conv2d_2b_3x3", x, Same(64, 3, 3));
  x = net.MaxPool("maxpool1", x, SquarePool(3, 2));
  x = BasicConv(net, "Conv2d_3b_1x1", x, Point(80));
  x = BasicConv(net, "Conv2d_4a_3x3", x, Unpadded3x3(192, 1));
  x = net.MaxPool("maxpool2", x, SquarePool(3, 2));
  for (const auto& [name, pooled] :
       {std::pair{"5b", 32}, {"5c", 64}, {"5d", 64}}) {
    x = Mixed(net, name, "InceptionA", x)
            .Branch("1x1", {Point(64)})
            .Branch("5x5", {Point(48), Same(64, 5, 5)})
            .Branch("3x3dbl", {Point(64), Same(96, 3, 3), Same(96, 3, 3)})
            .WithAverage(pooled);
  }
  x = Mixed(net, "6a", "InceptionB", x)
          .Branch("3x3", {Unpadded3x3(384, 2)})
          .Branch("3x3dbl", {Point(64), Same(96, 3, 3), Unpadded3x3(96, 2)})
          .WithMax();
  for (const auto& [name, c] :
       {std::pair{"6b", 128}, {"6c", 160}, {"6d", 160}, {"6e", 192}}) {
    x = Mixed(net, name, "InceptionC", x)
            .Branch("1x1", {Point(192)})
            .Branch("7x7", {Point(c), Same(c, 1, 7), Same(192, 7, 1)})
            .Branch("7x7dbl", {Point(c), Same(c, 7, 1), Same(c, 1, 7),
                               Same(c, 7, 1), Same(192, 1, 7)})
            .WithAverage(192);
  }
  x = Mixed(net, "7a", "InceptionD", x)
          .Branch("3x3", {Point(192), Unpadded3x3(320, 2)})
          .Branch("7x7x3", {Point(192), Same(192, 1, 7), Same(192, 7, 1),
                            Unpadded3x3(192, 2)})
          .WithMax();
  for (const char* name : {"7b", "7c"}) {
    x = Mixed(net, name, "InceptionE", x)
            .Branch("1x1", {Point(320)})
            .Forked("3x3", {Point(384)})
            .Forked("3x3dbl", {Point(448), Same(384, 3, 3)})
            .WithAverage(192);
  }
  x = net.Dropout("dropout", net.AdaptiveAveragePool("avgpool", x, {1, 1}));
  return net.Linear("fc", net.Flatten("", x), kClasses);
}

}  // namespace

std::vector<Network> InceptionNets() {
  return {{"googlenet", GoogLeNet}, {"inception_v3", InceptionV3, 299}};
}

}  // namespace strider::model::zoo
