// rectnet, and the candidate operations of architecture search.

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

// Keeps the size and the channels.
Value SameConv(ModelBuilder& net, const char* name, Value x, Size2d kernel,
               int64_t dilation = 1, bool depthwise = false) {
  const int64_t channels = ChannelsOf(net, x);
  return net.Conv(name, x,
                  {.channels = channels,
                   .kernel = kernel,
                   .options = {.padding = Padding::Same(),
                               .dilation = {dilation, dilation},
                               .groups = depthwise ? channels : 1}});
}

Value MaxPool(ModelBuilder& net, Value x) {
  return net.BatchNorm("bn", net.MaxPool("pool", x, SquarePool(3, 1, 1)));
}

Value AveragePool(ModelBuilder& net, Value x) {
  return net.BatchNorm("bn", net.AveragePool("pool", x, SquarePool(3, 1, 1)));
}

template <int kKernel>
Value Standard(ModelBuilder& net, Value x) {
  x = SameConv(net, "conv", net.Relu("relu", x), {kKernel, kKernel});
  return net.BatchNorm("bn", x);
}

template <int kKernel, int kDilation = 2>
Value Dilated(ModelBuilder& net, Value x) {
  x = SameConv(net, "depthwise", net.Relu("relu", x), {kKernel, kKernel},
               kDilation, /*depthwise=*/true);
  return net.BatchNorm("bn", SameConv(net, "pointwise", x, {1, 1}));
}

template <int kKernel>
Value Separable(ModelBuilder& net, Value x) {
  for (const char* name : {"block1", "block2"}) {
    const Sequential block(net, name);
    x = Dilated<kKernel, 1>(net, x);
  }
  return x;
}

Value Factorized(ModelBuilder& net, Value x) {
  x = SameConv(net, "conv_7x1", net.Relu("relu", x), {7, 1});
  return net.BatchNorm("bn", SameConv(net, "conv_1x7", x, {1, 7}));
}

Value Branch(ModelBuilder& net, int64_t index, Value x, int64_t length) {
  Sequential branch(net, "branch" + std::to_string(index));
  ConvLayer conv = SquareConv(ChannelsOf(net, x), 3, 1, 1, /*gain=*/1);
  conv.bias = true;
  for (int64_t i = 0; i < length; ++i) x = net.Conv(branch.Next(), x, conv);
  return x;
}

}  // namespace

std::vector<Network> NasOps() {
  return {
      {"avg_pool_3x3", AveragePool},  {"max_pool_3x3", MaxPool},
      {"std_conv_3x3", Standard<3>},  {"std_conv_5x5", Standard<5>},
      {"std_conv_7x7", Standard<7>},  {"conv_1x1", Standard<1>},
      {"dil_conv_3x3", Dilated<3>},   {"dil_conv_5x5", Dilated<5>},
      {"sep_conv_3x3", Separable<3>}, {"sep_conv_5x5", Separable<5>},
      {"sep_conv_7x7", Separable<7>}, {"conv_7x1_1x7", Factorized},
  };
}

// Each branch joins the sum as soon as it ends, so that memory does not grow
// with their number.
Value RectNet(ModelBuilder& net, Value x, int64_t branches, int64_t length) {
  Value sum = Branch(net, 0, x, length);
  for (int64_t i = 1; i < branches; ++i) {
    sum = net.Add("add" + std::to_string(i), sum, Branch(net, i, x, length));
  }
  return sum;
}

}  // namespace strider::model::zoo
