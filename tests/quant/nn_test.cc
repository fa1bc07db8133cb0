#include "strider/quant/nn/nn.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "strider/quant/quantize.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

// Random bytes of a random type, with a random scale and zero point.
class Bytes {
 public:
  Bytes(Random& random, const Shape& shape, Layout layout,
        std::optional<DType> dtype = {})
      : tensor_(dtype.value_or(random.OneOf({DType::kUInt8, DType::kInt8})),
                shape, layout),
        least_(view().dtype() == DType::kInt8 ? -128 : 0),
        params_{random.OneIn(3) ? random.OneOf({0.25F, 0.5F})  // For ties.
                                : random.Real(0.05F, 1),
                static_cast<int32_t>(random.Int(least_, least_ + 255))} {
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      static_cast<uint8_t*>(view().raw_data())[i] = random.Int(0, 255);
    }
  }

  const TensorView& view() const { return tensor_.view(); }
  const QParams& params() const { return params_; }
  QuantizedInput in() const { return {view(), params_}; }
  QuantizedOutput out() const { return {view(), params_}; }

  // In memory order.
  int Steps(int64_t i) const {
    const int byte = static_cast<uint8_t*>(view().raw_data())[i];
    return (least_ < 0 && byte > 127 ? byte - 256 : byte) - params_.zero_point;
  }
  int Steps(std::initializer_list<int64_t> index) const {
    int64_t offset = 0;
    for (int axis = 0; const int64_t i : index) {
      offset += i * view().shape().Stride(axis++, view().layout());
    }
    return Steps(offset);
  }
  float Real(int64_t i) const { return Steps(i) * params_.scale; }

  double Saturated(double steps) const {
    return std::clamp<double>(steps, least_ - params_.zero_point,
                              least_ + 255 - params_.zero_point);
  }

 private:
  GuardedTensor tensor_;
  int least_;
  QParams params_;
};

class Int8Test : public testing::TestWithParam<Isa> {
 protected:
  Context context = Context::Create({.threads = 2, .isa = GetParam()}).value();
  Random random{1};
};

TEST_P(Int8Test, AddAndRequantizeAreTheFloatOperationsBitForBit) {
  for (int64_t round = 0; round < 140; ++round) {
    const GuardStarts guard(round % 3 == 0);
    const Shape shape = {round == 139 ? 70001 : round};
    const Bytes a(random, shape, Layout::kContiguous);
    const Bytes b(random, shape, Layout::kContiguous);
    const Bytes sum(random, shape, Layout::kContiguous);
    const Bytes copy(random, shape, Layout::kContiguous);
    const Activation clamp =
        random.OneOf({Activation{}, Activation::Relu(), Activation{-3.3F, 6}});
    ASSERT_OK(int8::Add(context, a.in(), b.in(), sum.out(), clamp));
    ASSERT_OK(int8::Requantize(context, a.in(), copy.out(), clamp));
    const auto expected = [&](const Bytes& to, float real) {
      return to.Saturated(std::nearbyint(
          std::clamp(real, clamp.min, clamp.max) / to.params().scale));
    };
    for (int64_t i = 0; i < shape[0]; ++i) {
      ASSERT_EQ(sum.Steps(i), expected(sum, a.Real(i) + b.Real(i))) << round;
      ASSERT_EQ(copy.Steps(i), expected(copy, a.Real(i))) << round;
    }
  }
}

TEST_P(Int8Test, MultiplyIsTheFloatOperationBitForBit) {
  for (int64_t round = 0; round < 60; ++round) {
    const GuardStarts guard(round % 3 == 0);
    const Shape shape = {
        random.Int(1, 3), random.Int(1, 70),
        round % 5 == 1 ? random.Int(200, 900) : random.Int(1, 9), 3};
    const bool gates = round % 2 == 1;
    const Bytes a(random, shape, Layout::kChannelsLast);
    const Bytes b(random, gates ? Shape{shape[0], shape[1], 1, 1} : shape,
                  Layout::kChannelsLast);
    const Bytes product(random, shape, Layout::kChannelsLast);
    ASSERT_OK(int8::Multiply(context, a.in(), b.in(), product.out()));
    const int64_t image = shape.num_elements() / shape[0];
    for (int64_t i = 0; i < shape.num_elements(); ++i) {
      const float real =
          a.Real(i) * b.Real(gates ? i / image * shape[1] + i % shape[1] : i);
      ASSERT_EQ(
          product.Steps(i),
          product.Saturated(std::nearbyint(real / product.params().scale)))
          << round;
    }
  }
}

TEST_P(Int8Test, LookUpTakesEachEntryOfItsTable) {
  int8::Table table;
  for (uint8_t& entry : table) entry = random.Int(0, 255);
  for (const int64_t count : {0, 1, 63, 64, 70001}) {
    const Bytes from(random, {count}, Layout::kContiguous);
    const Bytes to(random, {count}, Layout::kContiguous);
    ASSERT_OK(int8::LookUp(context, table, from.view(), to.view()));
    for (int64_t i = 0; i < count; ++i) {
      ASSERT_EQ(static_cast<uint8_t*>(to.view().raw_data())[i],
                table[static_cast<uint8_t*>(from.view().raw_data())[i]]);
    }
  }
}

TEST_P(Int8Test, GlobalAverageOfManyPixelsLosesNoSum) {
  for (int round = 0; round < 24; ++round) {
    const GuardStarts guard(round % 3 == 0);
    SCOPED_TRACE(round);
    const Shape from = {1, random.Int(16, 150), random.Int(10, 30),
                        random.Int(26, 60)};
    const int64_t pixels = from[2] * from[3];
    const Bytes x(random, from, Layout::kChannelsLast);
    if (round % 2 == 0) {
      std::fill_n(static_cast<uint8_t*>(x.view().raw_data()),
                  from.num_elements(),
                  x.view().dtype() == DType::kInt8 ? 127 : 255);
    }
    const Bytes mean(random, {1, from[1], 1, 1}, Layout::kChannelsLast);
    ASSERT_OK(int8::AveragePool(context, {.kernel = {from[2], from[3]}}, x.in(),
                                mean.out()));
    for (int64_t c = 0; c < from[1]; ++c) {
      double sum = 0;
      for (int64_t p = 0; p < pixels; ++p) sum += x.Steps(p * from[1] + c);
      ASSERT_NEAR(mean.Steps(c),
                  mean.Saturated(sum / static_cast<double>(pixels) *
                                 x.params().scale / mean.params().scale),
                  0.5001);
    }
  }
}

TEST_P(Int8Test, PoolsMatchTheirDefinitions) {
  for (int round = 0; round < 80; ++round) {
    const GuardStarts guard(round % 3 == 0);
    SCOPED_TRACE(round);
    const auto pair = [&](int64_t most) {
      return Size2d{random.Int(1, most), random.Int(1, most)};
    };
    const nn::PoolOptions options = {
        .kernel = pair(3),
        .stride = pair(3),
        .padding = {random.Int(0, 2), random.Int(0, 2), random.Int(0, 2),
                    random.Int(0, 2)},
        .dilation = pair(2),
        .ceil_mode = random.OneIn(2),
        .count_include_pad = random.OneIn(2)};
    // The first rounds have enough outputs for several tasks, at any stride.
    const Shape from =
        round < 2 ? Shape{2, 67, 38, 37}
                  : Shape{random.Int(1, 2),
                          random.OneOf({1, 2, 3, 4, 7, 8, 17, 32, 40, 64, 67}),
                          random.Int(5, 8), random.Int(5, 8)};
    const Shape to = nn::PoolOutputShape(options, from).value();
    const Layout layout = random.AnyLayout();
    const Bytes x(random, from, layout);
    const Bytes most(random, to, layout, x.view().dtype());
    const Bytes mean(random, to, layout);
    ASSERT_OK(int8::MaxPool(context, options, x.view(), most.view()));
    ASSERT_OK(int8::AveragePool(context, options, x.in(), mean.out()));
    for (int64_t i = 0; i < to.num_elements(); ++i) {
      const auto at = [&](int axis) {
        return i / to.Stride(axis, layout) % to[axis];
      };
      double largest = x.Saturated(-1000);
      double sum = 0;
      int count = 0;
      for (int64_t r = 0; r < options.kernel.height; ++r) {
        for (int64_t s = 0; s < options.kernel.width; ++s) {
          const int64_t row = at(2) * options.stride.height +
                              r * options.dilation.height - options.padding.top;
          const int64_t column = at(3) * options.stride.width +
                                 s * options.dilation.width -
                                 options.padding.left;
          if (row >= 0 && row < from[2] && column >= 0 && column < from[3]) {
            const double steps = x.Steps({at(0), at(1), row, column});
            largest = std::max(largest, steps);
            sum += steps;
            ++count;
          } else if (options.count_include_pad &&
                     row < from[2] + options.padding.bottom &&
                     column < from[3] + options.padding.right) {
            ++count;
          }
        }
      }
      ASSERT_EQ(most.Steps(i) + most.params().zero_point,
                largest + x.params().zero_point);
      ASSERT_NEAR(mean.Steps(i),
                  mean.Saturated(sum / std::max(count, 1) * x.params().scale /
                                 mean.params().scale),
                  0.5001);
    }
  }
}

TEST_P(Int8Test, ResizeIsTheFloatOperationAndTheSameEverywhere) {
  Context portable =
      Context::Create({.threads = 1, .isa = Isa::kPortable}).value();
  for (int round = 0; round < 90; ++round) {
    const GuardStarts guard(round % 2 == 0);
    SCOPED_TRACE(round);
    const Shape from = {2, random.OneOf({1, 3, 21, 64}), random.Int(1, 9),
                        random.Int(1, 20)};
    const Shape to = {2, from[1], random.Int(1, 12), random.Int(1, 40)};
    nn::ResizeOptions options = {.mode = static_cast<nn::ResizeMode>(round % 3),
                                 .extrapolation_value = random.Real(-50, 50)};
    if (random.OneIn(3)) {
      options.coordinates = nn::ResizeCoordinates::kTfCropAndResize;
      options.axes = {{}, {}, {{}, -0.2F, 0.9F}, {{}, 0.1F, 1.3F}};
    }
    ASSERT_OK_AND_ASSIGN(const nn::Resize resize,
                         nn::Resize::Create(options, from, to));
    const Layout layout = random.AnyLayout();
    // Equal seeds give equal types and parameters.
    Random seeds[] = {Random(round), Random(round / 2 * 2),
                      Random(round / 2 * 2)};
    const Bytes x(seeds[0], from,
                  random.OneIn(4) ? random.AnyLayout() : layout);
    const Bytes y(seeds[1], to, layout);
    const Bytes plain(seeds[2], to, layout);
    ASSERT_OK(int8::Resize(context, resize, x.in(), y.out()));
    ASSERT_OK(int8::Resize(portable, resize, x.in(), plain.out()));

    std::vector<float> reals(from.num_elements());
    std::vector<float> resized(to.num_elements());
    for (int64_t i = 0; i < from.num_elements(); ++i) reals[i] = x.Real(i);
    ASSERT_OK(resize.Run(portable, {reals.data(), from, x.view().layout()},
                         {resized.data(), to, layout}));
    for (int64_t i = 0; i < to.num_elements(); ++i) {
      ASSERT_NEAR(y.Steps(i), y.Saturated(resized[i] / y.params().scale),
                  0.502);
      ASSERT_EQ(y.Steps(i), plain.Steps(i));
    }
  }
}

TEST_P(Int8Test, BadArgumentsAreErrors) {
  const Bytes x(random, {1, 2, 3, 3}, Layout::kChannelsLast);
  const Bytes y(random, {1, 2, 3, 3}, Layout::kChannelsLast);
  const auto average = [&](const nn::PoolOptions& options) {
    return int8::AveragePool(context, options, x.in(), y.out());
  };
  EXPECT_TRUE(Fails(average({.kernel = {2, 2}}), "1x2x3x3", "1x2x2x2"));
  EXPECT_TRUE(Fails(average({.stride = {0, 1}}), "stride height is 0"));
  EXPECT_TRUE(Fails(average({.padding = Padding::Same()}), "`same`"));
  EXPECT_TRUE(Fails(average({.kernel = {4096, 2049}}), "4096x2049"));
  EXPECT_TRUE(Fails(int8::MaxPool(context, {}, x.view(), x.view()), "overlap"));
  EXPECT_TRUE(
      Fails(int8::Requantize(context, x.in(), y.out(), {2, 1}), "min <= max"));
  const nn::Resize resize =
      nn::Resize::Create({}, {1, 2, 3, 3}, {1, 2, 6, 6}).value();
  EXPECT_TRUE(Fails(int8::Resize(context, resize, x.in(), y.out()), "1x2x6x6"));
}

TEST_P(Int8Test, LinearHasExactSums) {
  for (int round = 0; round < 30; ++round) {
    const GuardStarts guard(round % 3 == 0);
    const int64_t rows = random.OneOf({1, 2, 17});
    const int64_t depth = random.Int(1, 70);
    const int64_t features = random.OneOf({1, 15, 16, 33, 130});
    const Bytes x(random, {rows, depth}, Layout::kContiguous);
    const Bytes w(random, {features, depth}, Layout::kContiguous, DType::kInt8);
    Quantization scales = Quantization::PerTensor(w.params());
    if (random.OneIn(2)) {
      scales = Quantization::PerChannel(std::vector<QParams>(features));
      for (QParams& params : scales.params) {
        params = {random.Real(0.1F, 1),
                  static_cast<int>(random.Int(-128, 127))};
      }
    }
    const Tensor bias = random.Floats({features}, 100);
    ASSERT_OK_AND_ASSIGN(const int8::Linear linear,
                         int8::Linear::Create(w.view(), scales, bias));
    const GuardedTensor y(DType::kFloat32, {rows, features},
                          Layout::kContiguous);
    ASSERT_OK(linear.Run(context, x.in(), y.view()));
    for (int64_t i = 0; i < rows * features; ++i) {
      const int64_t f = i % features;
      const QParams& own = scales.params[scales.axis ? f : 0];
      int sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum += x.Steps({i / features, k}) *
               (w.view().data<int8_t>()[f * depth + k] - own.zero_point);
      }
      ASSERT_EQ(y.view().data<float>()[i],
                static_cast<float>(sum) * (x.params().scale * own.scale) +
                    bias.data<float>()[f]);
    }
  }
}

TEST_P(Int8Test, LinearHoldsTheLargestSumAndRefusesALarger) {
  constexpr int64_t kDepth = int8::Linear::kMaxDepth;
  const std::vector<int8_t> w(kDepth + 1, -128);
  const std::vector<uint8_t> x(kDepth, 255);
  const Quantization scales = Quantization::PerTensor({1, 127});
  ASSERT_OK_AND_ASSIGN(
      const int8::Linear linear,
      int8::Linear::Create({w.data(), {1, kDepth}}, scales, std::nullopt));
  float y = 0;
  ASSERT_OK(linear.Run(context, {{x.data(), {1, kDepth}}}, {&y, {1, 1}}));
  EXPECT_EQ(y, static_cast<float>(-255 * 255 * kDepth));
  EXPECT_TRUE(Fails(linear.Run(context, {{x.data(), {1, 5}}}, {&y, {1, 1}}),
                    "input has shape 1x5"));
  EXPECT_TRUE(Fails(
      int8::Linear::Create({w.data(), {1, kDepth + 1}}, scales, std::nullopt),
      "1x33026"));
}

TEST_P(Int8Test, QuantizeLinearDivides) {
  constexpr float kScale = 0.037F;
  std::vector<float> x(255);
  for (int i = 0; i < 255; ++i) x[i] = (static_cast<float>(i) + 0.5F) * kScale;
  std::vector<uint8_t> divided(255);
  std::vector<uint8_t> multiplied(255);
  const Quantization scale = Quantization::PerTensor({kScale});
  ASSERT_OK(QuantizeLinear(context, {x.data(), {255}}, {divided.data(), {255}},
                           scale));
  ASSERT_OK(
      Quantize(context, {x.data(), {255}}, {multiplied.data(), {255}}, scale));
  for (int i = 0; i < 255; ++i) {
    EXPECT_EQ(divided[i], std::nearbyint(x[i] / kScale));
  }
  EXPECT_NE(divided, multiplied);
}

INSTANTIATE_TEST_SUITE_P(, Int8Test, testing::ValuesIn(SupportedIsas()),
                         [](const auto& info) { return IsaName(info.param); });

}  // namespace
}  // namespace strider::test
