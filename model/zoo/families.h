// What each file of networks gives to the zoo's table.

#ifndef STRIDER_MODEL_ZOO_FAMILIES_H_
#define STRIDER_MODEL_ZOO_FAMILIES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "strider/model/builder.h"
#include "strider/model/zoo/layers.h"

namespace strider::model::zoo {

struct Network {
  std::string name;
  // Adds the layers that follow the input, and returns the output.
  std::function<Value(ModelBuilder& net, Value x)> layers;
  // The default height and width. A classifier's is the smallest for which
  // torchvision has trained weights.
  int64_t size = 224;
};

std::vector<Network> ResNets();
std::vector<Network> ClassicNets();  // AlexNet, VGG and SqueezeNet.
std::vector<Network> DenseNets();
std::vector<Network> MobileNetsV2();
std::vector<Network> MobileNetsV3();
std::vector<Network> MnasNets();
std::vector<Network> ShuffleNets();
std::vector<Network> EfficientNets();
std::vector<Network> RegNets();
std::vector<Network> InceptionNets();  // GoogLeNet and Inception v3.
std::vector<Network> ConvNeXts();
std::vector<Network> VisionTransformers();
std::vector<Network> NasOps();
Value RectNet(ModelBuilder& net, Value x, int64_t branches, int64_t length);

}  // namespace strider::model::zoo

#endif  // STRIDER_MODEL_ZOO_FAMILIES_H_
