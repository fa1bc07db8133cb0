#include "strider/quant/quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

using testing::ElementsAre;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

class QuantizeTest : public testing::TestWithParam<Isa> {
 protected:
  template <typename T>
  std::vector<T> Quantized(const std::vector<float>& input, QParams params) {
    const Shape shape = {static_cast<int64_t>(input.size())};
    std::vector<T> output(input.size(), 77);
    EXPECT_OK(Quantize(context_, {input.data(), shape}, {output.data(), shape},
                       Quantization::PerTensor(params)));
    return output;
  }

  // Both directions against their definitions, on values at and beside ties.
  template <typename T>
  void CheckRoundTrip(const Shape& shape, std::optional<int> axis,
                      Random& random) {
    constexpr int kMin =
        std::numeric_limits<T>::min();  // NOLINT(bugprone-signed-char-misuse)
    const int from_first = axis ? (*axis + shape.rank()) % shape.rank() : 0;
    Quantization quantization = {
        std::vector<QParams>(axis ? shape[from_first] : 1), axis};
    for (QParams& params : quantization.params) {
      params = {random.Real(0.01F, 2),
                static_cast<int32_t>(random.Int(kMin, kMin + 255))};
    }
    const int64_t stride = shape.Stride(from_first, Layout::kContiguous);
    std::vector<float> input(shape.num_elements());
    std::vector<T> expected(input.size());
    std::vector<float> restored(input.size());
    for (size_t i = 0; i < input.size(); ++i) {
      const QParams& params =
          quantization.params[i / stride % quantization.params.size()];
      input[i] =
          params.scale * 0.5F * static_cast<float>(random.Int(-600, 600));
      const int q =
          static_cast<int>(std::nearbyint(input[i] * (1 / params.scale))) +
          params.zero_point;
      expected[i] = static_cast<T>(std::clamp(q, kMin, kMin + 255));
      restored[i] =
          static_cast<float>(expected[i] - params.zero_point) * params.scale;
    }

    const Layout layout = random.AnyLayout();
    for (const bool starts : {false, true}) {
      const GuardStarts guard(starts);
      const GuardedTensor x({input.data(), shape}, layout);
      const GuardedTensor q(DTypeOf(expected.data()), shape, layout);
      const GuardedTensor back(DType::kFloat32, shape, layout);
      ASSERT_OK(Quantize(context_, x.view(), q.view(), quantization));
      ASSERT_OK(Dequantize(context_, q.view(), quantization, back.view()));
      EXPECT_TRUE(SameBits(q.view(), {expected.data(), shape})) << shape;
      EXPECT_TRUE(SameBits(back.view(), {restored.data(), shape})) << shape;
    }
  }

  Context context_ = Context::Create({.threads = 3, .isa = GetParam()}).value();
};

TEST_P(QuantizeTest, HugeValuesSaturateAndNanIsTheZeroPoint) {
  EXPECT_THAT(Quantized<uint8_t>({kInf, 3e9, -kInf, -3e9, kNan}, {1, 200}),
              ElementsAre(255, 255, 0, 0, 200));
  EXPECT_THAT(Quantized<int8_t>({kInf, 3e38, -kInf, -3e38, kNan}, {1e-3F, -5}),
              ElementsAre(127, 127, -128, -128, -5));
}

TEST_P(QuantizeTest, TiesRoundToEvenBeforeTheZeroPointIsAdded) {
  EXPECT_THAT(Quantized<int8_t>({1, 3, 5, -1, -3}, {2, 1}),
              ElementsAre(1, 3, 3, 1, -1));
}

TEST_P(QuantizeTest, RandomTensorsFollowTheDefinition) {
  Random random(1);
  for (int trial = 0; trial < RandomCaseCount() / 5; ++trial) {
    std::vector<int64_t> dims(random.Int(1, 5));
    for (int64_t& dim : dims) dim = random.Int(1, dims.size() > 3 ? 7 : 24);
    const Shape shape(dims);
    std::optional<int> axis;
    if (!random.OneIn(4))
      axis = static_cast<int>(random.Int(-shape.rank(), shape.rank() - 1));
    random.OneIn(2) ? CheckRoundTrip<uint8_t>(shape, axis, random)
                    : CheckRoundTrip<int8_t>(shape, axis, random);
  }
}

TEST_P(QuantizeTest, ChannelsStayInStepAcrossTasks) {
  Random random(2);
  CheckRoundTrip<uint8_t>({7, 41, 1001}, std::nullopt, random);
  for (const int axis : {0, 1, 2})
    CheckRoundTrip<int8_t>({1001, 41, 7}, axis, random);
  CheckRoundTrip<uint8_t>({2, 50'001, 3}, 1, random);
}

TEST_P(QuantizeTest, AllocatesResultsOfTheInputsShapeAndLayout) {
  const std::vector<float> input = {-1, 0.5F, 2, 4};
  const ConstTensorView view(input.data(), {1, 2, 2}, Layout::kChannelsLast);
  ASSERT_OK_AND_ASSIGN(
      const QuantizedTensor q,
      Quantize(context_, view, DType::kInt8,
               Quantization::PerChannel({{1, 0}, {0.5F, 10}}, 1)));
  EXPECT_THAT(q.values.elements<int8_t>(), ElementsAre(-1, 11, 2, 18));
  EXPECT_TRUE(SameBits(Dequantize(context_, q).value(), view));
  for (const Shape& shape : {Shape{}, Shape{3, 0}}) {
    EXPECT_EQ(Quantize(context_, {input.data(), shape}, DType::kUInt8,
                       Quantization::PerTensor({}))
                  ->values.shape(),
              shape);
  }
}

TEST_P(QuantizeTest, RefusesBadArguments) {
  std::vector<float> floats(6);
  std::vector<uint8_t> bytes(6);
  const TensorView x(floats.data(), {2, 3});
  const TensorView q(bytes.data(), {2, 3});
  const Quantization unit = Quantization::PerTensor({});
  EXPECT_TRUE(Fails(Quantize(context_, x, q, Quantization::PerTensor({0})),
                    "scale is 0"));
  EXPECT_TRUE(Fails(Quantize(context_, x, q, Quantization::PerTensor({1e-40F})),
                    "reciprocal"));
  EXPECT_TRUE(Fails(Quantize(context_, x, q, Quantization::PerTensor({1, -1})),
                    "zero point is -1"));
  EXPECT_TRUE(
      Fails(Quantize(context_, x, q, Quantization::PerChannel({{}, {}}, 1)),
            "2 scales", "3 channels"));
  EXPECT_TRUE(
      Fails(Quantize(context_, x, q, Quantization::PerChannel({{}, {}}, -3)),
            "axis is -3", "2x3"));
  EXPECT_TRUE(
      Fails(Quantize(context_, x, {bytes.data(), {3, 2}}, unit), "3x2", "2x3"));
  EXPECT_TRUE(
      Fails(Quantize(context_, x, {floats.data(), DType::kInt8, {2, 3}}, unit),
            "overlap"));
  EXPECT_TRUE(Fails(Quantize(context_, x, DType::kInt32, unit), "int32",
                    "uint8 or int8"));
  EXPECT_TRUE(Fails(Dequantize(context_, q, Quantization::PerTensor({kNan}), x),
                    "scale is nan"));
  EXPECT_TRUE(Fails(Dequantize(context_, q, unit, q), "output is uint8"));
}

INSTANTIATE_TEST_SUITE_P(EveryIsa, QuantizeTest,
                         testing::ValuesIn(SupportedIsas()),
                         [](const auto& test) { return IsaName(test.param); });

}  // namespace
}  // namespace strider::test
