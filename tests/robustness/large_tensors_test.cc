// Tensors whose offsets overflow 32 bits, on the default instruction set.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "strider/observers/observer.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/tests/support/conv_cases.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

constexpr int64_t kTwoTo31 = int64_t{1} << 31;
constexpr int64_t kTwoTo32 = int64_t{1} << 32;

// The data repeats after a prime number of elements, so an offset that has
// wrapped round finds another value.
constexpr int64_t kColumns = 1'000'003;
constexpr int64_t kRows = 2150;
static_assert((kRows - 2) * kColumns > kTwoTo31);

template <typename T>
void Repeat(const std::vector<T>& period, absl::Span<T> all) {
  for (size_t at = 0; at < all.size(); at += period.size()) {
    std::copy_n(period.data(), std::min(period.size(), all.size() - at),
                all.data() + at);
  }
}

class LargeFloatsTest : public testing::Test {
 protected:
  void SetUp() override {
    Random random(1);
    for (float& value : row_) value = random.Real(-100, 100);
    Refill();
  }

  void Refill() { Repeat(row_, floats_.elements<float>()); }

  // Checks every element both ways. `axis` has parameters for each position.
  void CheckRoundTrip(std::optional<int> axis) {
    // Their reciprocals are exact.
    const std::vector<QParams> cycle = {{1, 128}, {0.5F, 100}, {2, 7}};
    Quantization quantization = {
        std::vector<QParams>(axis ? floats_.shape()[*axis] : 1), axis};
    Repeat(cycle, absl::MakeSpan(quantization.params));
    Tensor bytes = Tensor::Allocate(DType::kUInt8, floats_.shape()).value();
    std::memset(bytes.data<uint8_t>(), 77, kRows * kColumns);
    ASSERT_OK(Quantize(context_, floats_, bytes, quantization));
    ASSERT_OK(Dequantize(context_, bytes, quantization, floats_));

    std::vector<uint8_t> quantized(kColumns);
    std::vector<float> restored(kColumns);
    for (int64_t first = 0; first < 3; ++first) {
      for (int64_t i = 0; i < kColumns; ++i) {
        const auto [scale, zero] = cycle[!axis ? 0 : axis == 0 ? first : i % 3];
        quantized[i] =
            std::clamp<float>(std::nearbyint(row_[i] / scale) + zero, 0, 255);
        restored[i] = static_cast<float>(quantized[i] - zero) * scale;
      }
      for (int64_t row = first; row < kRows; row += 3) {
        const auto holds = [&](const auto* all, const auto& expected) {
          // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): bit for bit.
          return std::memcmp(all + row * kColumns, expected.data(),
                             kColumns * sizeof(*all)) == 0;
        };
        ASSERT_TRUE(holds(bytes.data<uint8_t>(), quantized)) << row;
        ASSERT_TRUE(holds(floats_.data<float>(), restored)) << row;
      }
    }
  }

  ObserverState Observed(ObserverKind kind, const ObserverOptions& options) {
    Observer observer = Observer::Create(kind, options).value();
    EXPECT_OK(observer.Observe(context_, floats_));
    return observer.state();
  }

  Context context_ = Context::Create().value();
  std::vector<float> row_ = std::vector<float>(kColumns);
  Tensor floats_ = Tensor::Allocate(DType::kFloat32, {kRows, kColumns}).value();
};

TEST_F(LargeFloatsTest, QuantizeAndDequantize) {
  for (const std::optional<int> axis : {std::optional<int>(), {0}, {1}}) {
    SCOPED_TRACE(axis.value_or(-1));
    CheckRoundTrip(axis);
    Refill();
  }
}

TEST_F(LargeFloatsTest, Observers) {
  // Two bins that meet at 120, so that one counts more than 2^31 values.
  constexpr int64_t kLeast = kTwoTo31 - 1;
  constexpr int64_t kGreatest = kTwoTo31 + kColumns + 5;
  float* values = floats_.data<float>();
  values[kLeast] = -200;
  values[kGreatest] = 440;
  values[kTwoTo31] = NAN;
  values[kRows * kColumns - 1] = INFINITY;
  const ValueCounts counts = {kRows * kColumns - 2, 1, 1};

  const ObserverState whole = Observed(ObserverKind::kHistogram, {.bins = 2});
  EXPECT_EQ(whole.counts, counts);
  EXPECT_THAT(whole.ranges, testing::ElementsAre(ValueRange{-200, 440}));
  EXPECT_THAT(whole.histogram, testing::ElementsAre(counts.finite - 1, 1));

  const auto [min, max] = std::ranges::minmax(row_);
  std::vector<ValueRange> rows(kRows, {min, max});
  rows[kLeast / kColumns].min = -200;
  rows[kGreatest / kColumns].max = 440;
  const ObserverState by_row = Observed(ObserverKind::kPerChannel, {});
  EXPECT_EQ(by_row.counts, counts);
  EXPECT_TRUE(by_row.ranges == rows);

  std::vector<ValueRange> columns(kColumns);
  for (int64_t i = 0; i < kColumns; ++i) columns[i] = {row_[i], row_[i]};
  columns[kLeast % kColumns].min = -200;
  columns[kGreatest % kColumns].max = 440;
  const ObserverState by_column =
      Observed(ObserverKind::kPerChannel, {.ch_axis = 1});
  EXPECT_EQ(by_column.counts, counts);
  EXPECT_TRUE(by_column.ranges == columns);
}

// Keeps the size of its input, and has as many channels out as in.
struct Layer {
  const char* name;
  Shape shape;
  int64_t kernel;
  ConvAlgorithm algorithm;
  bool depthwise = false;
  Layout layout = Layout::kChannelsLast;
};

// With scales that leave the sum divided by this.
constexpr int kDivisor = 512;
constexpr int kZeroPoint = 128;

// The output at `offset` in memory, by the definition.
int Expected(const Layer& layer, const uint8_t* input, const int8_t* weights,
             int64_t offset) {
  const Shape& shape = layer.shape;
  const auto step = [&](int axis) { return shape.Stride(axis, layer.layout); };
  const auto at = [&](int axis) { return offset / step(axis) % shape[axis]; };
  const int64_t depth = layer.depthwise ? 1 : shape[1];
  const int64_t taps = layer.kernel * layer.kernel;
  int64_t sum = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t y = at(2) + tap / layer.kernel - layer.kernel / 2;
    const int64_t x = at(3) + tap % layer.kernel - layer.kernel / 2;
    if (y < 0 || y >= shape[2] || x < 0 || x >= shape[3]) continue;
    const uint8_t* pixel = input + at(0) * step(0) + y * step(2) + x * step(3);
    for (int64_t c = 0; c < depth; ++c) {
      sum += (pixel[(layer.depthwise ? at(1) : c) * step(1)] - kZeroPoint) *
             weights[(at(1) * depth + c) * taps + tap];
    }
  }
  return std::clamp<int>(std::nearbyint(1.0 * sum / kDivisor) + kZeroPoint, 0,
                         255);
}

using LargeConvolutionTest = testing::TestWithParam<Layer>;

TEST_P(LargeConvolutionTest, IsExactOnBothSidesOfEachLimit) {
  const Layer& layer = GetParam();
  const int64_t size = layer.shape.num_elements();
  constexpr int64_t kNear = 5000;
  ASSERT_GT(size, kTwoTo32 + kNear);
  Random random(1);
  std::vector<uint8_t> period(kColumns);
  for (uint8_t& value : period) value = random.Int(0, 255);
  Tensor input =
      Tensor::Allocate(DType::kUInt8, layer.shape, layer.layout).value();
  Repeat(period, input.elements<uint8_t>());
  Tensor output =
      Tensor::Allocate(DType::kUInt8, layer.shape, layer.layout).value();
  std::memset(output.data<uint8_t>(), 0, size);

  const int64_t channels = layer.shape[1];
  const int64_t groups = layer.depthwise ? channels : 1;
  const Shape filter = {channels, channels / groups, layer.kernel,
                        layer.kernel};
  std::vector<int8_t> weights(filter.num_elements());
  for (int8_t& weight : weights) weight = random.Int(-40, 40);
  ASSERT_OK_AND_ASSIGN(const QuantizedConv2d conv,
                       QuantizedConv2d::Create({.padding = Padding::Same(),
                                                .groups = groups,
                                                .algorithm = layer.algorithm},
                                               {weights.data(), filter},
                                               Quantization::PerTensor({})));
  Context context = Context::Create().value();
  ASSERT_OK(conv.Run(context, {input, {1, kZeroPoint}},
                     {output, {kDivisor, kZeroPoint}}));

  std::vector<int64_t> offsets;
  for (const int64_t limit : {kNear, kTwoTo31, kTwoTo32, size - kNear}) {
    for (int64_t i = -kNear; i < kNear; ++i) offsets.push_back(limit + i);
  }
  for (int i = 0; i < 20'000; ++i) {
    offsets.push_back(random.Int(i % 2 == 0 ? 0 : kTwoTo32, size - 1));
  }
  for (const int64_t offset : offsets) {
    ASSERT_EQ(output.data<uint8_t>()[offset],
              Expected(layer, input.data<uint8_t>(), weights.data(), offset))
        << "at " << offset;
  }
}

std::vector<Layer> Layers() {
  using enum ConvAlgorithm;
  const Shape image = {1, 16, 16400, 16400};
  return {
      {"pointwise", image, 1, kDirect},
      {"planar", image, 1, kDirect, false, Layout::kContiguous},
      {"batch", {4'200'000, 16, 8, 8}, 3, kDirect},
      {"depthwise", image, 3, kDirect, true},
      {"winograd", image, 3, kWinograd},
      {"strassen", {1, 32, 11600, 11600}, 1, kStrassen},
  };
}

INSTANTIATE_TEST_SUITE_P(, LargeConvolutionTest, testing::ValuesIn(Layers()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace strider::test
