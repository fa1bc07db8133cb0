// What the operators say of themselves in a trace.

#include <cstdint>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/convolution.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/tests/profiler/recording.h"

namespace strider::profiler {
namespace {

using Dims = std::vector<int64_t>;
using Args = std::map<std::string, decltype(SpanDetails::Arg::value)>;
using Inputs = std::vector<std::pair<Dims, std::string>>;
using Names = std::set<std::string>;

Tensor Zeros(DType dtype, const Shape& shape,
             Layout layout = Layout::kContiguous) {
  Tensor tensor = Tensor::Allocate(dtype, shape, layout).value();
  std::memset(tensor.view().raw_data(), 0, shape.ByteSize(dtype).value());
  return tensor;
}

Span SpanNamed(const Trace& trace, const std::string& name) {
  for (const Span& span : trace.spans) {
    if (trace.names[span.name] == name) return span;
  }
  ADD_FAILURE() << "no span is named " << name;
  return {};
}

Args ArgsOf(const Trace& trace, const Span& span) {
  Args args;
  for (const auto& arg : trace.details.at(span.details).args) {
    args[arg.key] = arg.value;
  }
  return args;
}

Inputs InputsOf(const Trace& trace, const Span& span) {
  Inputs inputs;
  for (const auto& input : trace.details.at(span.details).inputs) {
    inputs.emplace_back(input.dims, input.type);
  }
  return inputs;
}

Names NamesIn(const Trace& trace, Category category) {
  Names names;
  for (const Span& span : trace.spans) {
    if (span.category == category) names.insert(trace.names[span.name]);
  }
  return names;
}

// No two of the numbers that could be confused are equal.
constexpr ConvOptions kOptions = {
    .stride = {2, 1},
    .padding = {.top = 1, .bottom = 2, .left = 3, .right = 4},
    .dilation = {1, 3},
    .groups = 2};

Args ExpectedArgs(const std::string& kernel) {
  return {{"weight shape", Dims{6, 4, 3, 2}},
          {"stride", Dims{2, 1}},
          {"padding", Dims{1, 2, 3, 4}},
          {"dilation", Dims{1, 3}},
          {"groups", int64_t{2}},
          {"layout", std::string(LayoutName(Layout::kChannelsLast))},
          {"backend", "native"},
          {"kernel", kernel}};
}

class OperatorsTest : public RecordingTest {
 protected:
  static Trace RecordAll(absl::FunctionRef<void()> work) {
    return Record({.record_shapes = true, .with_flops = true}, work);
  }

  const Shape weights_ = {6, 4, 3, 2};
  const Shape input_ = {1, 8, 9, 7};
  const Shape output_ = {1, 6, 5, 11};
  Context context_ = Context::Create({.threads = 2}).value();
};

TEST_F(OperatorsTest, ATransposedConvolutionIsOneSpan) {
  const Convolution conv =
      Convolution::Create({{{2, 1, 3, -1}}, 1, /*transposed=*/true},
                          Zeros(DType::kFloat32, {4, 6, 5}))
          .value();
  const Tensor input = Zeros(DType::kFloat32, {1, 4, 7});
  Tensor output = Zeros(DType::kFloat32, {1, 6, 15});
  const Trace trace =
      RecordAll([&] { EXPECT_OK(conv.Run(context_, input, output)); });

  const Span span = SpanNamed(trace, "conv_transpose1d");
  const Args args = ArgsOf(trace, span);
  EXPECT_EQ(std::get<Dims>(args.at("stride")), Dims{2});
  EXPECT_EQ(std::get<Dims>(args.at("padding")), (Dims{3, -1}));
  EXPECT_EQ(std::get<std::string>(args.at("kernel")),
            conv.KernelName(context_, input.shape()).value());
  EXPECT_EQ(InputsOf(trace, span),
            (Inputs{{{1, 4, 7}, "float32"}, {{4, 6, 5}, "float32"}}));
  EXPECT_EQ(span.flops, 2 * 7 * 4 * 6 * 5);
}

TEST_F(OperatorsTest, Conv2dGivesItsGeometryKernelAndFlops) {
  const Conv2d conv = Conv2d::Create(kOptions, Zeros(DType::kFloat32, weights_),
                                     Zeros(DType::kFloat32, {6}))
                          .value();
  const Tensor input = Zeros(DType::kFloat32, input_, Layout::kChannelsLast);
  Tensor output = Zeros(DType::kFloat32, output_, Layout::kChannelsLast);
  const Trace trace =
      RecordAll([&] { EXPECT_OK(conv.Run(context_, input, output)); });

  // It neither packs again nor changes a layout.
  EXPECT_EQ(NamesIn(trace, Category::kOperator), Names{"conv2d"});
  const Span span = SpanNamed(trace, "conv2d");
  EXPECT_EQ(ArgsOf(trace, span),
            ExpectedArgs(conv.KernelName(context_, input_).value()));
  EXPECT_EQ(InputsOf(trace, span), (Inputs{{{1, 8, 9, 7}, "float32"},
                                           {{6, 4, 3, 2}, "float32"},
                                           {{6}, "float32"}}));
  // For each of 330 outputs: 24 products, 23 sums and the bias.
  EXPECT_EQ(span.flops, 330 * 48);
}

TEST_F(OperatorsTest, QuantizedConv2dGivesItsFusionGeometryKernelAndFlops) {
  const QuantizedConv2d conv =
      QuantizedConv2d::Create(kOptions, Zeros(DType::kInt8, weights_),
                              Quantization::PerTensor({}))
          .value();
  const Tensor input = Zeros(DType::kUInt8, input_, Layout::kChannelsLast);
  const Tensor residual = Zeros(DType::kInt8, output_, Layout::kChannelsLast);
  Tensor output = Zeros(DType::kUInt8, output_, Layout::kChannelsLast);
  const std::string kernel = conv.KernelName(context_, {input}).value();

  for (const std::string fusion : {"", "_relu", "_add", "_add_relu"}) {
    SCOPED_TRACE(fusion);
    QuantizedPostOps post = {.relu = fusion.ends_with("_relu")};
    Inputs inputs = {{{1, 8, 9, 7}, "uint8"}, {{6, 4, 3, 2}, "int8"}};
    if (fusion.starts_with("_add")) {
      post.residual = QuantizedInput{residual};
      inputs.emplace_back(Dims{1, 6, 5, 11}, "int8");
    }
    const Trace trace = RecordAll(
        [&] { EXPECT_OK(conv.Run(context_, {input}, {output}, post)); });

    const Span span = SpanNamed(trace, "quantized::conv2d" + fusion);
    EXPECT_EQ(ArgsOf(trace, span), ExpectedArgs(kernel));
    EXPECT_EQ(InputsOf(trace, span), inputs);
    EXPECT_EQ(span.flops, 330 * (post.residual ? 48 : 47));
  }
}

TEST_F(OperatorsTest, PackingIsASpanOfItsOwn) {
  const Trace trace = RecordAll([&] {
    {
      const Scope scope("float");
      EXPECT_OK(Conv2d::Create(kOptions, Zeros(DType::kFloat32, weights_))
                    ->Prepare(context_, input_));
    }
    // With AMX, the input's shape decides how.
    const Scope scope("int8");
    EXPECT_OK(QuantizedConv2d::Create(kOptions, Zeros(DType::kInt8, weights_),
                                      Quantization::PerTensor({}))
                  ->Prepare(context_, input_));
  });
  const std::vector<std::string> paths = Paths(trace);
  EXPECT_EQ(
      Names(paths.begin(), paths.end()),
      (Names{"float", "float/pack weights", "int8", "int8/pack weights"}));
}

TEST_F(OperatorsTest, EachChangeOfLayoutIsASpanOfItsOwn) {
  const Conv2d conv =
      Conv2d::Create(kOptions, Zeros(DType::kFloat32, weights_)).value();
  const auto operators = [&](Layout from, Layout to) {
    const Tensor input = Zeros(DType::kFloat32, input_, from);
    Tensor output = Zeros(DType::kFloat32, output_, to);
    return NamesIn(
        RecordAll([&] { EXPECT_OK(conv.Run(context_, input, output)); }),
        Category::kOperator);
  };
  EXPECT_EQ(operators(Layout::kContiguous, Layout::kChannelsLast),
            (Names{"conv2d", "to channels-last"}));
  EXPECT_EQ(operators(Layout::kChannelsLast, Layout::kContiguous),
            (Names{"conv2d", "to contiguous"}));
}

TEST_F(OperatorsTest, EachWorkersShareLiesWithinTheOperator) {
  const Conv2d conv =
      Conv2d::Create({}, Zeros(DType::kFloat32, {64, 64, 1, 1})).value();
  const Shape shape = {1, 64, 16, 16};
  const Tensor input = Zeros(DType::kFloat32, shape, Layout::kChannelsLast);
  Tensor output = Zeros(DType::kFloat32, shape, Layout::kChannelsLast);
  const Trace trace =
      RecordAll([&] { EXPECT_OK(conv.Run(context_, input, output)); });

  EXPECT_EQ(NamesIn(trace, Category::kWorkerShare), Names{"conv2d tiles"});
  const Span whole = SpanNamed(trace, "conv2d");
  for (const Span& span : trace.spans) {
    EXPECT_GE(span.begin_ns, whole.begin_ns);
    EXPECT_LE(span.end_ns, whole.end_ns);
  }
}

TEST_F(OperatorsTest, QuantizeAndDequantizeGiveTheirInputs) {
  Tensor real = Zeros(DType::kFloat32, {3, 5});
  Tensor bytes = Zeros(DType::kInt8, {3, 5});
  const Quantization quantization = Quantization::PerTensor({});
  const Trace trace = RecordAll([&] {
    EXPECT_OK(Quantize(context_, real, bytes, quantization));
    EXPECT_OK(Dequantize(context_, bytes, quantization, real));
  });
  EXPECT_EQ(InputsOf(trace, SpanNamed(trace, "quantize")),
            (Inputs{{{3, 5}, "float32"}}));
  EXPECT_EQ(InputsOf(trace, SpanNamed(trace, "dequantize")),
            (Inputs{{{3, 5}, "int8"}}));
}

}  // namespace
}  // namespace strider::profiler
