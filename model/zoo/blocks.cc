#include "strider/model/zoo/blocks.h"

#include <algorithm>
#include <cmath>

namespace strider::model::zoo {
namespace {

Value Bottleneck(ModelBuilder& net, Value x, const InvertedBottleneck& block,
                 bool has_shortcut) {
  Sequential layers(net, "block");
  const auto conv = [&](const ConvLayer& layer) {
    x = ConvNorm(net, layers.Next(), x, layer, block.norm);
  };
  const bool widens = block.hidden != ChannelsOf(net, x);
  if (block.fused) {
    conv(SquareConv(block.hidden, block.kernel, block.stride));
    if (!widens) return x;
  } else {
    if (widens) conv(SquareConv(block.hidden, 1));
    conv(SquareConv(block.hidden, block.kernel, block.stride, block.hidden));
  }
  float gain = kLinearGain;
  if (block.excitation.squeezed > 0) {
    x = SqueezeExcitation(net, layers.Next(), x, block.excitation);
    gain *= 2;  // The gates shut about half of the channels.
  }
  if (has_shortcut) gain = kBranchGain;
  return ConvNorm(net, layers.Next(), x,
                  SquareConv(block.channels, 1, 1, 1, gain),
                  {.epsilon = block.norm.epsilon});
}

}  // namespace

int64_t RoundChannels(double channels) {
  const int64_t nearest = 8 * std::max<int64_t>(std::lround(channels / 8), 1);
  return nearest < 0.9 * channels ? nearest + 8 : nearest;
}

Value ConvNorm(ModelBuilder& net, Sequential& parent, Value x,
               const ConvLayer& conv, const Norm& norm) {
  x = net.Conv(parent.Next(), x, conv);
  x = net.BatchNorm(parent.Next(), x, norm.epsilon);
  if (norm.function == Function::kNone) return x;
  return Activate(net, parent.Next(), x, norm.function);
}

Value ConvNorm(ModelBuilder& net, const std::string& name, Value x,
               const ConvLayer& conv, const Norm& norm) {
  Sequential unit(net, name, "Conv2dNormActivation");
  return ConvNorm(net, unit, x, conv, norm);
}

Value SqueezeExcitation(ModelBuilder& net, const std::string& name, Value x,
                        const Excitation& excitation) {
  if (excitation.squeezed == 0) return x;
  const auto module = net.Module(name, "SqueezeExcitation");
  Value y = net.AdaptiveAveragePool("avgpool", x, {1, 1});
  y = net.Conv("fc1", y, {.channels = excitation.squeezed, .bias = true});
  y = Activate(net, "activation", y, excitation.function);
  y = net.Conv("fc2", y, {.channels = ChannelsOf(net, x), .bias = true});
  return net.Mul("", Activate(net, "scale_activation", y, excitation.gate), x);
}

Value InvertedBottleneck::operator()(ModelBuilder& net, const std::string& name,
                                     Value x) const {
  const auto module = net.Module(name, type);
  const bool has_shortcut = stride == 1 && ChannelsOf(net, x) == channels;
  const Value y = Bottleneck(net, x, *this, has_shortcut);
  return has_shortcut ? net.Add("", y, x) : y;
}

Value PoolAndFlatten(ModelBuilder& net, const std::string& name, Value x) {
  return net.Flatten("", net.AdaptiveAveragePool(name, x, {1, 1}));
}

Value DropoutClassifier(ModelBuilder& net, Value x) {
  const Sequential classifier(net, "classifier");
  return net.Linear("1", net.Dropout("0", x), kClasses);
}

}  // namespace strider::model::zoo
