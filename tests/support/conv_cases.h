// Seeded random convolutions, for the float and int8 tests alike.

#ifndef STRIDER_TESTS_SUPPORT_CONV_CASES_H_
#define STRIDER_TESTS_SUPPORT_CONV_CASES_H_

#include <cstdint>
#include <initializer_list>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "strider/core/tensor.h"
#include "strider/ops/conv_options.h"
#include "strider/ops/convolution_options.h"

namespace strider::test {

// The same sequence with any standard library, unlike its distributions.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // Both bounds are included.
  int64_t Int(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() %
                                      static_cast<uint64_t>(high - low + 1));
  }
  float Real(float low, float high) {
    return low + (high - low) * 0x1p-24F * static_cast<float>(engine_() >> 40);
  }
  bool OneIn(int64_t times) { return Int(1, times) == 1; }
  template <typename T>
  T OneOf(std::initializer_list<T> values) {
    return values.begin()[Int(0, static_cast<int64_t>(values.size()) - 1)];
  }

  // From now on, AnyLayout() is always channels-last.
  void KeepChannelsLast() { channels_last_ = true; }
  Layout AnyLayout() {
    return !channels_last_ && OneIn(3) ? Layout::kContiguous
                                       : Layout::kChannelsLast;
  }
  // Uniform in [-magnitude, magnitude].
  Tensor Floats(const Shape& shape, float magnitude = 1,
                Layout layout = Layout::kContiguous);

 private:
  std::mt19937_64 engine_;
  bool channels_last_ = false;
};

struct ConvCase {
  // Covers every kernel family, channel counts around each vector width, and
  // now and then a size that takes many tiles.
  static ConvCase Draw(Random& random);

  // Demands Winograd or Strassen, of a layer that it can compute.
  static ConvCase DrawForScheme(Random& random, bool integer);

  Shape OutputShape() const;
  std::string ToString() const;
  // That of the weights' output channels.
  static int channel_axis() { return 0; }

  ConvOptions options;
  Shape input;
  Shape weights;
  // Float only: large sums under a ReLU6, where relative errors are largest.
  bool harsh = false;
};

// The same, for the operators of any rank.
struct ConvolutionCase {
  // Ordinary in 1-D and 3-D, and transposed in every rank.
  static ConvolutionCase Draw(Random& random);

  // Demands Winograd or Strassen, in 3-D or of every phase.
  static ConvolutionCase DrawForScheme(Random& random);

  // The kernel is several times the map along some axes, and travels over it.
  static ConvolutionCase DrawOnSmallMap(Random& random);

  // Layers of real networks, made smaller, and some that push a limit.
  static std::vector<ConvolutionCase> Notable();

  Shape OutputShape() const;
  std::string ToString() const;
  int channel_axis() const { return options.transposed ? 1 : 0; }

  ConvolutionOptions options;
  Shape input;
  Shape weights;
  bool harsh = false;
};

// Shapes that each push one limit of the tiling or the scratch memory.
std::vector<ConvCase> ExtremeConvCases();

// Each width and stride that has a sliding kernel, with whole and ragged tiles.
std::vector<ConvCase> DepthwiseConvCases();

// Layers wide enough that AMX, or narrower factors, are worth their staging.
std::vector<ConvCase> WideConvCases();

// By the name of each scheme, a layer that it fits so well that it is chosen.
// Float sums are about as long as the scheme takes.
std::map<std::string, ConvCase> SchemeConvCases(bool integer);

// 2,000, or 200 under an emulator.
int RandomCaseCount();

// The part of a kernel's name before its instruction set.
inline std::string KernelFamilyOf(const std::string& name) {
  return name.substr(0, name.find('/'));
}

}  // namespace strider::test

#endif  // STRIDER_TESTS_SUPPORT_CONV_CASES_H_
