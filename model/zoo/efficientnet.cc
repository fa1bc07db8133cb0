// EfficientNet and EfficientNetV2.

#include <cmath>

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

struct Stage {
  int64_t expansion;
  int64_t channels;
  int blocks;
  int64_t stride;  // Of the first block.
  int64_t kernel = 3;
};

constexpr Stage kB0[] = {{1, 16, 1, 1}, {6, 24, 2, 2},     {6, 40, 2, 2, 5},
                         {6, 80, 3, 2}, {6, 112, 3, 1, 5}, {6, 192, 4, 2, 5},
                         {6, 320, 1, 1}};
constexpr Stage kV2S[] = {{1, 24, 2, 1},  {4, 48, 4, 2},  {4, 64, 4, 2},
                          {4, 128, 6, 2}, {6, 160, 9, 1}, {6, 256, 15, 2}};
constexpr Stage kV2M[] = {{1, 24, 3, 1},  {4, 48, 5, 2},   {4, 80, 5, 2},
                          {4, 160, 7, 2}, {6, 176, 14, 1}, {6, 304, 18, 2},
                          {6, 512, 5, 1}};
constexpr Stage kV2L[] = {{1, 32, 4, 1},   {4, 64, 7, 2},   {4, 96, 7, 2},
                          {4, 192, 10, 2}, {6, 224, 19, 1}, {6, 384, 25, 2},
                          {6, 640, 7, 1}};

struct EfficientNet {
  Value operator()(ModelBuilder& net, Value x) const {
    x = PoolAndFlatten(net, "avgpool", Features(net, x));
    return DropoutClassifier(net, x);
  }

  Value Features(ModelBuilder& net, Value x) const {
    const Norm norm = {Function::kSilu, epsilon};
    Sequential features(net, "features");
    x = ConvNorm(net, features.Next(), x,
                 SquareConv(RoundChannels(stem * width), 3, 2, 1, stem_gain),
                 norm);
    for (int s = 0; s < std::ssize(stages); ++s) {
      const Stage& stage = stages[s];
      const bool fused = s < fused_stages;
      Sequential blocks(net, features.Next());
      for (int i = 0; i < std::ceil(stage.blocks * depth); ++i) {
        const int64_t inputs = ChannelsOf(net, x);
        const InvertedBottleneck block = {
            .type = fused ? "FusedMBConv" : "MBConv",
            .hidden = inputs * stage.expansion,
            .channels = RoundChannels(stage.channels * width),
            .kernel = stage.kernel,
            .stride = i == 0 ? stage.stride : 1,
            .norm = norm,
            .excitation = {fused ? 0 : inputs / 4, Function::kSilu},
            .fused = fused};
        x = block(net, blocks.Next(), x);
      }
    }
    const int64_t last = head > 0 ? head : 4 * ChannelsOf(net, x);
    return ConvNorm(net, features.Next(), x, SquareConv(last, 1), norm);
  }

  double width = 1;  // Scales the channels.
  double depth = 1;  // Scales the number of blocks.
  float epsilon = 1e-5F;
  absl::Span<const Stage> stages = kB0;
  int fused_stages = 0;
  int64_t stem = 32;
  float stem_gain = kSwishStemGain;
  int64_t head = 0;  // Or four times the last stage's channels.
};

EfficientNet V2(absl::Span<const Stage> stages) {
  return {.epsilon = 1e-3F,
          .stages = stages,
          .fused_stages = 3,
          .stem = stages[0].channels,
          // Its long stages add to the signal, and too large a one makes the
          // gates so steep that they magnify rounding errors.
          .stem_gain = 10,
          .head = 1280};
}

}  // namespace

std::vector<Network> EfficientNets() {
  return {
      {"efficientnet_b0", EfficientNet{1.0, 1.0}, 224},
      {"efficientnet_b1", EfficientNet{1.0, 1.1}, 240},
      {"efficientnet_b2", EfficientNet{1.1, 1.2}, 288},
      {"efficientnet_b3", EfficientNet{1.2, 1.4}, 300},
      {"efficientnet_b4", EfficientNet{1.4, 1.8}, 380},
      {"efficientnet_b5", EfficientNet{1.6, 2.2, 1e-3F}, 456},
      {"efficientnet_b6", EfficientNet{1.8, 2.6, 1e-3F}, 528},
      {"efficientnet_b7", EfficientNet{2.0, 3.1, 1e-3F}, 600},
      {"efficientnet_v2_s", V2(kV2S), 384},
      {"efficientnet_v2_m", V2(kV2M), 480},
      {"efficientnet_v2_l", V2(kV2L), 480},
  };
}

}  // namespace strider::model::zoo
