// The application's own tensor, and the plain loops that check Strider's
// results. Strider has a core/tensor.h too, which is always spelled
// "strider/core/tensor.h", so the two do not clash.

#ifndef APP_CORE_TENSOR_H
#define APP_CORE_TENSOR_H

#include <cmath>
#include <random>
#include <vector>

namespace app {

// NCHW. Its elements start as NaN, so that one which is never written shows.
struct Tensor {
  float& at(int i, int j, int y, int x) {
    return values[((i * c + j) * h + y) * w + x];
  }

  int n, c, h, w;
  std::vector<float> values = std::vector<float>(n * c * h * w, NAN);
};

inline Tensor Random(int n, int c, int h, int w, unsigned seed) {
  Tensor tensor = {n, c, h, w};
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (float& value : tensor.values) value = uniform(random);
  return tensor;
}

// Of one image, at stride 1 and without padding.
inline Tensor Convolve(Tensor image, Tensor weights) {
  Tensor out = {1, weights.n, image.h - weights.h + 1, image.w - weights.w + 1};
  const auto sum = [&](int k, int y, int x) {
    float total = 0;
    for (int c = 0; c < weights.c; ++c) {
      for (int i = 0; i < weights.h; ++i) {
        for (int j = 0; j < weights.w; ++j) {
          total += weights.at(k, c, i, j) * image.at(0, c, y + i, x + j);
        }
      }
    }
    return total;
  };
  for (int k = 0; k < out.c; ++k) {
    for (int y = 0; y < out.h; ++y) {
      for (int x = 0; x < out.w; ++x) out.at(0, k, y, x) = sum(k, y, x);
    }
  }
  return out;
}

// In the L2 norm.
inline double RelativeError(const Tensor& actual, const Tensor& expected) {
  double error = 0, norm = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    error += std::pow(actual.values[i] - expected.values[i], 2);
    norm += std::pow(expected.values[i], 2);
  }
  return std::sqrt(error / norm);
}

}  // namespace app

#endif  // APP_CORE_TENSOR_H
