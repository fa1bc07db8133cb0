// Outputs of PyTorch's fbgemm engine, stored by tools/make_qconv_golden.py.

#include <filesystem>
#include <string>
#include <vector>

#include "strider/core/npy.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/tests/support/guarded_tensor.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {
namespace {

// The script says what each array holds.
void CheckCase(const std::filesystem::path& folder, Context& context) {
  SCOPED_TRACE(folder);
  const auto read = [&](const std::string& name) {
    return ReadNpy((folder / (name + ".npy")).string()).value();
  };
  const Tensor settings = read("settings");
  const auto option = [&](int i) {
    return static_cast<int32_t>(settings.data<float>()[i]);
  };
  const auto params = [&](int i) {
    return QParams{settings.data<float>()[i], option(i + 1)};
  };
  const ConvOptions options = {.stride = {option(0), option(1)},
                               .padding = Padding::Of(option(2), option(3)),
                               .dilation = {option(4), option(5)},
                               .groups = option(6)};
  const Tensor channels = read("channels");
  const int64_t count = channels.shape()[1];
  const float* table = channels.data<float>();
  std::vector<QParams> scales(count);
  for (int64_t c = 0; c < count; ++c)
    scales[c] = {table[c], static_cast<int32_t>(table[count + c])};
  const bool per_channel = option(11) != 0;
  ASSERT_OK_AND_ASSIGN(
      const QuantizedConv2d conv,
      QuantizedConv2d::Create(options, read("weights"),
                              per_channel ? Quantization::PerChannel(scales)
                                          : Quantization::PerTensor(scales[0]),
                              ConstTensorView(table + 2 * count, {count})));

  const Tensor input = read("input");
  for (const bool relu : {false, true}) {
    const Tensor expected = read(relu ? "conv2d_relu" : "conv2d");
    const GuardedTensor output(DType::kUInt8, expected.shape(),
                               Layout::kChannelsLast);
    ASSERT_OK(conv.Run(context, {input, params(7)}, {output.view(), params(9)},
                       {.relu = relu}));
    EXPECT_TRUE(SameBits(output.view(), expected)) << "relu " << relu;
  }
}

TEST(PytorchGoldenTest, ConvolutionsMatchBitForBit) {
  for (const Isa isa : SupportedIsas()) {
    SCOPED_TRACE(IsaName(isa));
    Context context = Context::Create({.isa = isa}).value();
    int cases = 0;
    for (const auto& folder :
         std::filesystem::directory_iterator("tests/quant/golden")) {
      CheckCase(folder, context);
      ++cases;
    }
    EXPECT_EQ(cases, 10);
  }
}

}  // namespace
}  // namespace strider::test
