#include "strider/benchmarks/workloads/random_layers.h"

#include <algorithm>
#include <initializer_list>
#include <random>
#include <set>
#include <string>

namespace strider::bench {
namespace {

constexpr size_t kLayers = 100;
constexpr double kLeastOperations = 2e5;
constexpr double kMostOperations = 1e9;
constexpr int64_t kMostElements = 3'000'000;

// <random>'s distributions differ from library to library.
class Drawer {
 public:
  explicit Drawer(uint64_t seed) : engine_(seed) {}

  Layer Draw() {
    Layer layer;
    layer.n = Int(1, 8) == 1 ? Int(2, 8) : 1;
    layer.w = Int(0, 1) == 0 ? OneOf({7, 14, 28, 56, 112, 20, 40, 80, 160, 320})
                             : Spread(1, 320);
    layer.h = Int(1, 4) == 1 ? Spread(1, 320) : layer.w;
    DrawChannels(layer);
    DrawWindow(layer);
    layer.contiguous = Int(1, 5) == 1;
    layer.name = layer.DefaultName() + (layer.contiguous ? "_nchw" : "");
    return layer;
  }

 private:
  int64_t Int(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  int64_t OneOf(std::initializer_list<int64_t> values) {
    return values.begin()[Int(0, std::ssize(values) - 1)];
  }
  // Each doubling is about as likely as the next.
  int64_t Spread(int64_t low, int64_t high) {
    for (;;) {
      const int64_t value = Int(low, high);
      if (Int(1, value) <= low) return value;
    }
  }
  int64_t Channels() {
    return Int(1, 3) == 1 ? Spread(8, 1024) : 8 * Spread(2, 128);
  }

  void DrawChannels(Layer& layer) {
    const int64_t kind = Int(1, 20);
    layer.c = Channels();
    layer.k = Channels();
    if (kind == 1) {
      layer.c = OneOf({1, 3, 3, 4});
      layer.k = 8 * Int(1, 12);
    } else if (kind == 2) {
      layer.k = Int(1, 7);
    } else if (kind <= 7) {
      layer.groups = layer.c;
      layer.k = layer.c * OneOf({1, 1, 1, 1, 1, 1, 2, 3, 4});
    } else if (kind <= 10) {
      layer.groups = Spread(2, 64);
      layer.c = layer.groups * Spread(2, 64);
      layer.k = Int(1, 3) == 1 ? layer.groups * Spread(1, 64) : layer.c;
    }
  }

  void DrawWindow(Layer& layer) {
    const bool depthwise = layer.groups == layer.c && layer.c > 1;
    layer.kh = layer.kw =
        depthwise ? OneOf({3, 3, 3, 3, 5, 5, 7, 7, 2 * Int(4, 15) + 1})
                  : OneOf({1, 1, 1, 1, 3, 3, 3, 3, 3, 5, 7, Int(2, 4)});
    if (layer.kh > 1 && Int(1, 7) == 1)
      (Int(0, 1) == 0 ? layer.kh : layer.kw) = 1;
    if (Int(1, 5) == 1) {
      layer.sh = layer.sw = OneOf({2, 2, 2, 2, 2, 3, 4});
    } else if (layer.kh * layer.kw > 1 && layer.kw <= 5 && layer.kh <= 5 &&
               Int(1, 7) == 1) {
      layer.dh = layer.dw = OneOf({2, 2, 3, 4, 6, 12});
    }
    if (Int(1, 10) == 1) return;
    layer.ph = (layer.kh - 1) * layer.dh / 2;
    layer.pw = (layer.kw - 1) * layer.dw / 2;
  }

  std::mt19937_64 engine_;
};

bool IsPlausible(const Layer& layer) {
  return layer.Validate().ok() && layer.operations() >= kLeastOperations &&
         layer.operations() <= kMostOperations &&
         std::max({layer.input_shape().num_elements(),
                   layer.output_shape().num_elements(),
                   layer.weights_shape().num_elements()}) <= kMostElements;
}

}  // namespace

std::vector<Layer> RandomLayers(uint64_t seed) {
  Drawer drawer(seed);
  std::set<std::string> names;
  std::vector<Layer> layers;
  while (layers.size() < kLayers) {
    const Layer layer = drawer.Draw();
    if (IsPlausible(layer) && names.insert(layer.name).second)
      layers.push_back(layer);
  }
  return layers;
}

}  // namespace strider::bench
