// What each file of networks gives to the zoo's table, and their common parts.

#ifndef STRIDER_MODEL_ZOO_FAMILIES_H_
#define STRIDER_MODEL_ZOO_FAMILIES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "strider/model/builder.h"

namespace strider::model::zoo {

using Value = ModelBuilder::Value;

struct Network {
  std::string name;
  // Adds the layers that follow the input, and returns the output.
  std::function<Value(ModelBuilder& net, Value x)> layers;
};

std::vector<Network> ResNets();
std::vector<Network> ClassicNets();  // AlexNet, VGG and SqueezeNet.
std::vector<Network> DenseNets();
std::vector<Network> MobileNets();
std::vector<Network> NasOps();
Value RectNet(ModelBuilder& net, Value x, int64_t branches, int64_t length);

inline constexpr int64_t kClasses = 1000;

// Makes up for a ReLU and for a seeded batch norm, which shrinks the variance
// by 0.58, so that the input still shows after a hundred layers.
inline constexpr float kGainWithNorm = 3.4F;

// A square convolution without bias, padded to keep the size at stride 1.
inline ConvLayer SquareConv(int64_t channels, int64_t kernel,
                            int64_t stride = 1, int64_t groups = 1,
                            float gain = kGainWithNorm) {
  return {.channels = channels,
          .kernel = {kernel, kernel},
          .options = {.stride = {stride, stride},
                      .padding = Padding::Of(kernel / 2, kernel / 2),
                      .groups = groups},
          .gain = gain};
}

inline nn::PoolOptions SquarePool(int64_t kernel, int64_t stride,
                                  int64_t padding = 0) {
  return {.kernel = {kernel, kernel},
          .stride = {stride, stride},
          .padding = Padding::Of(padding, padding)};
}

// 0 after a mistake, which the builder has kept.
inline int64_t ChannelsOf(const ModelBuilder& net, Value x) {
  const Shape shape = net.ShapeOf(x);
  return shape.rank() > 1 ? shape[1] : 0;
}

// A torch.nn.Sequential: a module whose children are named 0, 1, 2...
class Sequential {
 public:
  Sequential(ModelBuilder& net, const std::string& name,
             const char* type = "Sequential")
      : scope_(net.Module(name, type)) {}

  std::string Next() { return std::to_string(children_++); }

 private:
  ModelBuilder::ModuleScope scope_;
  int children_ = 0;
};

}  // namespace strider::model::zoo

#endif  // STRIDER_MODEL_ZOO_FAMILIES_H_
