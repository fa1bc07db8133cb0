// RegNetX, and RegNetY, which adds squeeze-and-excitation.

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

constexpr Norm kNormRelu = {Function::kRelu};

struct RegNet {
  Value operator()(ModelBuilder& net, Value x) const {
    {
      Sequential stem(net, "stem", "SimpleStemIN");
      x = ConvNorm(net, stem, x, SquareConv(32, 3, 2), kNormRelu);
    }
    x = PoolAndFlatten(net, "avgpool", Trunk(net, x));
    return net.Linear("fc", x, kClasses);
  }

  Value Trunk(ModelBuilder& net, Value x) const {
    const Sequential trunk(net, "trunk_output");
    for (int s = 0; s < 4; ++s) {
      const std::string name = absl::StrCat("block", s + 1);
      const auto stage = net.Module(name, "AnyStage");
      for (int i = 0; i < blocks[s]; ++i) {
        const auto block =
            net.Module(absl::StrCat(name, "-", i), "ResBottleneckBlock");
        const Value shortcut =
            i == 0 ? ConvNorm(net, "proj", x, SquareConv(widths[s], 1, 2)) : x;
        x = Transform(net, x, widths[s], i == 0 ? 2 : 1);
        x = net.Relu("activation", net.Add("", shortcut, x));
      }
    }
    return x;
  }

  Value Transform(ModelBuilder& net, Value x, int64_t width,
                  int64_t stride) const {
    const auto transform = net.Module("f", "BottleneckTransform");
    const int64_t squeezed = gated ? ChannelsOf(net, x) / 4 : 0;
    const int64_t groups = std::max<int64_t>(width / group_width, 1);
    x = ConvNorm(net, "a", x, SquareConv(width, 1), kNormRelu);
    x = ConvNorm(net, "b", x, SquareConv(width, 3, stride, groups), kNormRelu);
    x = SqueezeExcitation(net, "se", x, {squeezed});
    return ConvNorm(net, "c", x, SquareConv(width, 1, 1, 1, kBranchGain));
  }

  bool gated;
  int64_t group_width;
  std::array<int, 4> blocks;
  std::array<int64_t, 4> widths;
};

constexpr bool kX = false;
constexpr bool kY = true;

}  // namespace

std::vector<Network> RegNets() {
  return {
      {"regnet_x_400mf", RegNet{kX, 16, {1, 2, 7, 12}, {32, 64, 160, 400}}},
      {"regnet_x_800mf", RegNet{kX, 16, {1, 3, 7, 5}, {64, 128, 288, 672}}},
      {"regnet_x_1_6gf", RegNet{kX, 24, {2, 4, 10, 2}, {72, 168, 408, 912}}},
      {"regnet_x_3_2gf", RegNet{kX, 48, {2, 6, 15, 2}, {96, 192, 432, 1008}}},
      {"regnet_x_8gf", RegNet{kX, 120, {2, 5, 15, 1}, {80, 240, 720, 1920}}},
      {"regnet_x_16gf", RegNet{kX, 128, {2, 6, 13, 1}, {256, 512, 896, 2048}}},
      {"regnet_x_32gf", RegNet{kX, 168, {2, 7, 13, 1}, {336, 672, 1344, 2520}}},
      {"regnet_y_400mf", RegNet{kY, 8, {1, 3, 6, 6}, {48, 104, 208, 440}}},
      {"regnet_y_800mf", RegNet{kY, 16, {1, 3, 8, 2}, {64, 144, 320, 784}}},
      {"regnet_y_1_6gf", RegNet{kY, 24, {2, 6, 17, 2}, {48, 120, 336, 888}}},
      {"regnet_y_3_2gf", RegNet{kY, 24, {2, 5, 13, 1}, {72, 216, 576, 1512}}},
      {"regnet_y_8gf", RegNet{kY, 56, {2, 4, 10, 1}, {224, 448, 896, 2016}}},
      {"regnet_y_16gf", RegNet{kY, 112, {2, 4, 11, 1}, {224, 448, 1232, 3024}}},
      {"regnet_y_32gf", RegNet{kY, 232, {2, 5, 12, 1}, {232, 696, 1392, 3712}}},
      {"regnet_y_128gf",
       RegNet{kY, 264, {2, 7, 17, 1}, {528, 1056, 2904, 7392}}},
  };
}

}  // namespace strider::model::zoo
