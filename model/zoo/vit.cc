// Vision transformers. The dropouts are left out: torchvision's have a rate of
// 0, and would stand between a product and the residual that it can add itself.

#include "strider/model/zoo/blocks.h"
#include "strider/model/zoo/families.h"

namespace strider::model::zoo {
namespace {

struct VisionTransformer {
  Value operator()(ModelBuilder& net, Value x) const {
    x = net.Conv("conv_proj", x, BiasedConv(width, patch, patch, 0));
    x = Permute(net, "", Reshape(net, x, {0, width, -1}), {0, 2, 1});
    const Value token = Parameter(net, "class_token", {1, 1, width}, -1, 1);
    x = Encoder(net, net.Concat("", {RepeatForBatch(net, token, x), x}));
    x = net.Flatten("", Narrow(net, x, 1, 0, 1));
    const Sequential module(net, "heads");
    return net.Linear("head", x, kClasses);
  }

  Value Encoder(ModelBuilder& net, Value x) const {
    const auto encoder = net.Module("encoder", "Encoder");
    const Shape positions = {1, SizeAlong(net, x, 1), width};
    x = net.Add("", x, Parameter(net, "pos_embedding", positions, -1, 1));
    {
      const Sequential layers(net, "layers");
      for (int i = 0; i < blocks; ++i) {
        const auto block =
            net.Module("encoder_layer_" + std::to_string(i), "EncoderBlock");
        x = net.Add("", Attention(net, LayerNorm(net, "ln_1", x)), x);
        x = net.Add("", x, Mlp(net, LayerNorm(net, "ln_2", x)));
      }
    }
    return LayerNorm(net, "ln", x);
  }

  Value Attention(ModelBuilder& net, Value x) const {
    const auto module = net.Module("self_attention", "MultiheadAttention");
    return LastAxisLinear(net, "out_proj", SelfAttention(net, x, heads), width);
  }

  Value Mlp(ModelBuilder& net, Value x) const {
    const auto module = net.Module("mlp", "MLPBlock");
    x = LastAxisLinear(net, "0", x, 4 * width);
    return LastAxisLinear(net, "3", Activate(net, "1", x, Function::kGelu),
                          width);
  }

  int64_t patch;
  int blocks;
  int64_t heads;
  int64_t width;
};

}  // namespace

std::vector<Network> VisionTransformers() {
  return {
      {"vit_b_16", VisionTransformer{16, 12, 12, 768}},
      {"vit_b_32", VisionTransformer{32, 12, 12, 768}},
      {"vit_l_16", VisionTransformer{16, 24, 16, 1024}},
      {"vit_l_32", VisionTransformer{32, 24, 16, 1024}},
      {"vit_h_14", VisionTransformer{14, 32, 16, 1280}},
  };
}

}  // namespace strider::model::zoo
