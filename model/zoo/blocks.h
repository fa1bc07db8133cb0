// The parts that several families share, with torchvision's module names.

#ifndef STRIDER_MODEL_ZOO_BLOCKS_H_
#define STRIDER_MODEL_ZOO_BLOCKS_H_

#include <cstdint>
#include <string>

#include "strider/model/builder.h"
#include "strider/model/zoo/layers.h"

namespace strider::model::zoo {

inline constexpr int64_t kClasses = 1000;

// The gains keep seeded networks from fading or blowing up, so that the input
// still shows after a hundred layers. tools/make_zoo_golden.py repeats them.

// Makes up for a seeded batch norm, which shrinks the variance by 0.58.
inline constexpr float kLinearGain = 1.7F;
// Makes up for a ReLU as well.
inline constexpr float kGainWithNorm = 2 * kLinearGain;
// Keeps a branch small beside its shortcut.
inline constexpr float kBranchGain = 0.25F;
// SiLU and hard swish damp small values more than large ones, so a signal that
// starts small dies out. This starts it where they act like a ReLU.
inline constexpr float kSwishStemGain = 1000;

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

inline ConvLayer BiasedConv(int64_t channels, int64_t kernel, int64_t stride,
                            int64_t padding, int64_t groups = 1) {
  return {.channels = channels,
          .kernel = {kernel, kernel},
          .options = {.stride = {stride, stride},
                      .padding = Padding::Of(padding, padding),
                      .groups = groups},
          .bias = true};
}

inline nn::PoolOptions SquarePool(int64_t kernel, int64_t stride,
                                  int64_t padding = 0) {
  return {.kernel = {kernel, kernel},
          .stride = {stride, stride},
          .padding = Padding::Of(padding, padding)};
}

inline nn::PoolOptions CeilPool(int64_t kernel, int64_t stride) {
  return {.kernel = {kernel, kernel},
          .stride = {stride, stride},
          .ceil_mode = true};
}

// The nearest multiple of 8, or the next if that would lose over a tenth.
int64_t RoundChannels(double channels);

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

// What follows a convolution: a batch norm, and then a function.
struct Norm {
  Function function = Function::kNone;
  float epsilon = 1e-5F;
};

// As the next children of `parent`.
Value ConvNorm(ModelBuilder& net, Sequential& parent, Value x,
               const ConvLayer& conv, const Norm& norm = {});

// As a module of their own.
Value ConvNorm(ModelBuilder& net, const std::string& name, Value x,
               const ConvLayer& conv, const Norm& norm = {});

struct Excitation {
  int64_t squeezed = 0;  // Channels. With none, it does nothing.
  Function function = Function::kRelu;
  Function gate = Function::kSigmoid;
};

Value SqueezeExcitation(ModelBuilder& net, const std::string& name, Value x,
                        const Excitation& excitation);

// The block of MobileNetV3 and EfficientNet. It widens the channels to
// `hidden`, filters each, gates them and projects them, with a shortcut if the
// shape stays.
struct InvertedBottleneck {
  Value operator()(ModelBuilder& net, const std::string& name, Value x) const;

  const char* type;
  int64_t hidden;
  int64_t channels;
  int64_t kernel;
  int64_t stride;
  Norm norm;
  Excitation excitation;
  bool fused = false;  // One dense convolution both widens and filters.
};

// From NxCxHxW to NxC. `name` is the pool's.
Value PoolAndFlatten(ModelBuilder& net, const std::string& name, Value x);

// A module "classifier" of a dropout and a linear layer.
Value DropoutClassifier(ModelBuilder& net, Value x);

}  // namespace strider::model::zoo

#endif  // STRIDER_MODEL_ZOO_BLOCKS_H_
