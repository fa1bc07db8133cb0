// Memory, convolution, observers and traces on a GPU, real or doubled. The
// conformance suite has the convolution's ordinary cases.

#include <algorithm>
#include <set>
#include <thread>

#include "strider/core/cuda/allocator.h"
#include "strider/observers/cuda/gpu_observer.h"
#include "strider/ops/conv2d.h"
#include "strider/profiler/profiler.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/reference/conv.h"
#include "strider/tests/cuda/gpu_test.h"

namespace strider::test {
namespace {

using testing::HasSubstr;

cuda::MemoryUse MemoryUse() { return cuda::MemoryInUse()[0]; }

TEST_F(GpuTest, CopiesGoThereAndBack) {
  EXPECT_EQ(gpu().device(), Device::Gpu(0));
  const Tensor values = random_.Floats({2, 3, 5, 7}, 1, Layout::kChannelsLast);
  const Tensor first = Up(values);
  EXPECT_EQ(first.device(), Device::Gpu(0));
  EXPECT_EQ(RelativeError(Down(Up(first)), values), 0);
  EXPECT_EQ(Down(Up(random_.Floats({0, 3}))).shape(), (Shape{0, 3}));

  Tensor planes = gpu().Allocate(DType::kFloat32, values.shape()).value();
  EXPECT_TRUE(Fails(gpu().Copy(first, planes), "contiguous", "channels-last"));
  EXPECT_TRUE(Fails(gpu().Copy(planes, planes), "overlap"));
  EXPECT_TRUE(Fails(cpu().Copy(values, planes), "cuda:0", "must be on cpu"));
  EXPECT_TRUE(Fails(GpuContext({.device = 99}), "device is 99"));
  EXPECT_TRUE(Fails(GpuContext({.device = -1}), "device is -1"));
}

TEST_F(GpuTest, FreedMemoryIsCountedAndUsedAgain) {
  const int64_t on_cpu = AllocatedBytes();
  const void* address = nullptr;
  {
    const Tensor tensor = gpu().Allocate(DType::kUInt8, {100'000}).value();
    address = tensor.view().raw_data();
    EXPECT_EQ(MemoryUse().allocated, 100'000);
    EXPECT_EQ(MemoryUse().reserved, 13 * 8192);
    EXPECT_EQ(AllocatedBytes(), on_cpu);
  }
  EXPECT_EQ(MemoryUse().allocated, 0);
  const Tensor similar = gpu().Allocate(DType::kUInt8, {101'000}).value();
  EXPECT_EQ(similar.view().raw_data(), address);
  EXPECT_EQ(MemoryUse().reserved, 13 * 8192);

  const auto huge = gpu().Allocate(DType::kUInt8, {int64_t{1} << 50});
  EXPECT_TRUE(absl::IsResourceExhausted(huge.status()));
  EXPECT_TRUE(Fails(huge, "1125899906842624 bytes", "cuda:0"));
  EXPECT_OK(gpu().Allocate(DType::kUInt8, {1}));
}

TEST_F(GpuTest, ATensorMayOutliveItsContext) {
  const Tensor values = random_.Floats({1000});
  std::optional<Tensor> kept =
      CopyToDevice(GpuContext().value(), values).value();
  EXPECT_EQ(RelativeError(Down(*kept), values), 0);
  kept.reset();
  EXPECT_EQ(MemoryUse().reserved, 0);
}

class GpuConvTest : public GpuTest {
 protected:
  static constexpr ConvOptions kOptions = {.padding = Padding::Same(),
                                           .algorithm = ConvAlgorithm::kDirect};

  double ErrorOn(Context& context) {
    Tensor output = Up(expected_);
    EXPECT_OK(conv_.Run(context, Up(input_), output));
    EXPECT_OK(context.Synchronize());
    return reference::Compare({kOptions, input_, weights_, bias_}, Down(output))
        ->relative_l2;
  }

  Tensor input_ = random_.Floats({2, 64, 8, 8}, 1, Layout::kChannelsLast);
  Tensor weights_ = random_.Floats({64, 64, 3, 3});
  Tensor bias_ = random_.Floats({64});
  Tensor expected_ = random_.Floats(input_.shape(), 1, input_.layout());
  Conv2d conv_ = Conv2d::Create(kOptions, weights_, bias_).value();
};

TEST_F(GpuConvTest, IsStrictUnlessTf32IsAllowed) {
  EXPECT_LT(ErrorOn(gpu()), 2e-6);
  ASSERT_OK_AND_ASSIGN(Context loose, GpuContext({.allow_tf32 = true}));
  EXPECT_LT(ErrorOn(loose), 2e-3);
  EXPECT_THAT(conv_.KernelName(loose, input_.shape()).value(),
              HasSubstr("_tf32/cudnn"));
}

TEST_F(GpuConvTest, NanStaysNanUnderRelu) {
  input_.data<float>()[70] = NAN;
  Tensor output = Up(expected_);
  ASSERT_OK(conv_.Run(gpu(), Up(input_), output, {.activation = {.min = 0}}));
  ASSERT_OK(reference::Compute(
      {kOptions, input_, weights_, bias_, std::nullopt, 0}, expected_));
  ASSERT_TRUE(std::isnan(expected_.data<float>()[0]));
  EXPECT_LT(RelativeError(Down(output), expected_), 1e-5);
}

TEST_F(GpuConvTest, TakesTensorsAtAnyFloatsAddress) {
  const int64_t size = input_.shape().num_elements();
  const Tensor residual = random_.Floats(input_.shape(), 1, input_.layout());
  for (int odd = 0; odd < 3; ++odd) {
    Tensor memory = gpu().Allocate(DType::kFloat32, {3 * size + 16}).value();
    const auto part = [&](int i) {
      return TensorView(memory.data<float>() + i * (size + 4) + int{i == odd},
                        input_.shape(), input_.layout(), gpu().device());
    };
    ASSERT_OK(gpu().Copy(input_, part(0)));
    ASSERT_OK(gpu().Copy(residual, part(2)));
    ASSERT_OK(conv_.Run(gpu(), part(0), part(1), {.residual = part(2)}));
    EXPECT_TRUE(
        reference::Compare({kOptions, input_, weights_, bias_, residual},
                           Down(part(1)))
            ->ok());
  }
}

TEST_F(GpuConvTest, WeightsLeaveTheDeviceWithTheOperator) {
  ASSERT_OK(conv_.Prepare(gpu(), input_.shape()));
  const int64_t before = MemoryUse().allocated;  // With the workspace.
  conv_ = Conv2d::Create(kOptions, weights_).value();
  EXPECT_EQ(before - MemoryUse().allocated, (64 * 64 * 9 + 64) * 4);
}

TEST_F(GpuConvTest, RefusesTensorsBeyondCudnnsSize) {
  EXPECT_TRUE(Fails(conv_.Prepare(gpu(), {32, 64, 1024, 1024}),
                    "32x64x1024x1024", "2^31", "cuda"));
}

// The others would all pass on the slower ways.
TEST_F(GpuConvTest, AnOrdinaryLayerIsFused) {
  if (!profiler::kTracingCompiledIn) GTEST_SKIP() << "tracing is compiled out";
  const Tensor input = Up(random_.Floats(input_.shape()));
  const Tensor residual = Up(input);
  Tensor output = Up(input);
  const auto is_fused = [&](const PostOps& post) {
    auto session =
        profiler::Session::Start({.activities = {profiler::Activity::kCuda}})
            .value();
    EXPECT_OK(conv_.Run(gpu(), input, output, post));
    EXPECT_OK(session.Stop());
    const profiler::Trace& trace = session.trace();
    EXPECT_FALSE(trace.gpu_spans.empty());
    return std::ranges::none_of(trace.gpu_spans, [&](const auto& work) {
      return trace.names[work.name].find("MapKernel") != std::string::npos;
    });
  };
  EXPECT_TRUE(is_fused({.activation = Activation::Relu()}));
  EXPECT_TRUE(
      is_fused({.residual = residual, .activation = Activation::Relu()}));
  EXPECT_FALSE(is_fused({.activation = Activation::Clamp(0, 6)}));
}

TEST_F(GpuTest, AnOrdinaryInt8LayerIsMultipliedInInt8) {
  const std::vector<int8_t> bytes(size_t{64} * 64 * 9, 1);
  ASSERT_OK_AND_ASSIGN(const auto conv, QuantizedConv2d::Create(
                                            {}, {bytes.data(), {64, 64, 3, 3}},
                                            Quantization::PerTensor({1, 0})));
  const Tensor input = Up({bytes.data(), {1, 64, 8, 8}});
  Tensor output = gpu().Allocate(DType::kInt8, {1, 64, 6, 6}).value();
  ASSERT_OK(conv.Run(gpu(), {input, {1, 0}}, {output, {8, 0}}));
  EXPECT_THAT(Down(output).elements<int8_t>(), testing::Each(72));
  EXPECT_THAT(conv.KernelName(gpu(), {input, {1, 0}}).value(),
              testing::EndsWith("_i8/cudnn"));
}

// Sums near 2^26 lose their last two bits in a float.
TEST_F(GpuTest, Int8IsRefusedWhereRoundedSumsCouldShow) {
  const std::vector<int8_t> weights(size_t{4} * 4096, 127);
  const std::vector<int8_t> input(4096, 125);
  const ConstTensorView filter(weights.data(), {4, 4096, 1, 1});
  const ConstTensorView image(input.data(), {1, 4096, 1, 1});
  const Quantization unit = Quantization::PerTensor({1, 0});
  ASSERT_OK_AND_ASSIGN(const auto conv,
                       QuantizedConv2d::Create({}, filter, unit));
  Tensor output = gpu().Allocate(DType::kUInt8, {1, 4, 1, 1}).value();
  const absl::Status fine =
      conv.Run(gpu(), {Up(image), {1, 0}}, {output, {8, 0}});
  EXPECT_TRUE(absl::IsUnimplemented(fine));
  EXPECT_TRUE(Fails(fine, "cuda", "within 1"));
  ASSERT_OK(conv.Run(gpu(), {Up(image), {1, 0}}, {output, {0x1p19F, 0}}));
  EXPECT_EQ(Down(output).data<uint8_t>()[3], 124);  // 4096 127 125 / 2^19
}

constexpr ObserverKind kMinMaxKinds[] = {
    ObserverKind::kMinMax, ObserverKind::kMovingAverage,
    ObserverKind::kPerChannel, ObserverKind::kMovingAveragePerChannel};

TEST_F(GpuTest, ObserversMatchTheCpuBitForBit) {
  const Shape shapes[] = {{1},           {3, 50, 64},     {2, 3, 31, 33},
                          {4, 70, 5, 4}, {1, 1, 1, 1001}, {700, 2, 3}};
  for (int seed = 0; seed < 120; ++seed) {
    const Shape& shape = shapes[seed / 4 % std::size(shapes)];
    const auto axis =
        static_cast<int>(random_.Int(-shape.rank(), shape.rank() - 1));
    SCOPED_TRACE(shape.ToString() + " along " + std::to_string(axis));
    Observer expected =
        Observer::Create(kMinMaxKinds[seed % 4],
                         {.averaging_constant = 0.3F, .ch_axis = axis})
            .value();
    if (random_.OneIn(3)) {
      ASSERT_OK(expected.Observe(cpu(), random_.Floats(shape)));
    }
    GpuObserver observer = GpuObserver::Create(gpu(), expected).value();
    for (int i = 0; i < 3; ++i) {
      Tensor batch = random_.Floats(shape, random_.OneOf({1e-40F, 5.0F, 1e38F}),
                                    random_.AnyLayout());
      const int rarity = random_.OneOf({1, 7, 1000});
      for (float& value : batch.elements<float>()) {
        if (!random_.OneIn(rarity)) continue;
        value = random_.OneOf({NAN, INFINITY, -INFINITY, -0.0F, 3.4e38F});
      }
      // Every other batch cannot be loaded four floats at a time.
      Tensor memory =
          gpu().Allocate(DType::kFloat32, {shape.num_elements() + 1}).value();
      const TensorView placed(memory.data<float>() + i % 2, shape,
                              batch.layout(), gpu().device());
      ASSERT_OK(gpu().Copy(batch, placed));
      ASSERT_OK(observer.Observe(placed));
      ASSERT_OK(expected.Observe(cpu(), batch));
    }
    ASSERT_OK_AND_ASSIGN(const Observer actual, observer.Fetch());
    ASSERT_TRUE(actual.state() == expected.state()) << seed;
    for (const ValueRange& range : actual.state().ranges) {
      EXPECT_FALSE(range.min == 0 && std::signbit(range.min));
    }
  }
}

TEST_F(GpuTest, ObserversRefuseWhatTheyCannotTake) {
  const Observer fresh = Observer::Create(ObserverKind::kPerChannel).value();
  EXPECT_TRUE(Fails(GpuObserver::Create(cpu(), fresh), "native", "cuda"));
  EXPECT_TRUE(Fails(GpuObserver::Create(gpu(), *HistogramObserver::Create()),
                    "histogram", "only on the CPU"));
  GpuObserver observer = GpuObserver::Create(gpu(), fresh).value();
  const Tensor batch = random_.Floats({3, 4});
  EXPECT_TRUE(Fails(observer.Observe(batch), "is on cpu", "cuda:0"));
  EXPECT_OK(observer.Observe(Up(random_.Floats({5, 0}))));
  EXPECT_TRUE(observer.Fetch()->state() == fresh.state());
  EXPECT_OK(observer.Observe(Up(batch)));
  EXPECT_TRUE(Fails(observer.Observe(Up(random_.Floats({4, 3}))), "4 channels",
                    "must have 3"));
  EXPECT_EQ(observer.Fetch()->counts().finite, 12);
}

TEST_F(GpuConvTest, TracesLinkTheDevicesWorkToItsOperator) {
  using profiler::GpuSpan;
  if (!profiler::kTracingCompiledIn) GTEST_SKIP() << "tracing is compiled out";
  Tensor input = Up(random_.Floats(input_.shape()));  // It needs no copy.
  Tensor output = Up(input);
  ASSERT_OK(conv_.Run(gpu(), input, output));
  ASSERT_OK_AND_ASSIGN(Context other, GpuContext());
  ASSERT_OK_AND_ASSIGN(
      profiler::Session session,
      profiler::Session::Start(
          {.activities = {profiler::Activity::kCpu, profiler::Activity::kCuda},
           .schedule = profiler::Schedule{.wait = 1, .warmup = 1, .active = 1},
           .profile_memory = true}));
  for (int step = 0; step < 3; ++step) {
    {
      const profiler::Scope outer("outer");
      ASSERT_OK(conv_.Run(gpu(), input, output));
      std::thread([&] {
        const profiler::Scope upload("upload");
        EXPECT_OK(CopyToDevice(other, bias_));
      }).join();
    }
    ASSERT_OK(session.Step());
  }
  ASSERT_OK(session.Stop());

  const profiler::Trace& trace = session.trace();
  EXPECT_EQ(trace.dropped_events, 0);
  std::set<int64_t> streams;
  int64_t kernel_ns = 0;
  int copies = 0;
  for (const GpuSpan& work : trace.gpu_spans) {
    ASSERT_NE(work.launch.span, profiler::kNone) << trace.names[work.name];
    const bool copy = trace.names[work.name] == "Memcpy HtoD";
    EXPECT_EQ(trace.names[trace.spans[work.launch.span].name],
              copy ? "upload" : "conv2d");
    EXPECT_EQ(work.bytes == 256, copy);
    streams.insert(work.stream);
    copies += copy ? 1 : 0;
    kernel_ns += copy ? 0 : work.duration_ns();
  }
  EXPECT_EQ(copies, 1);
  EXPECT_EQ(streams.size(), 2);
  EXPECT_GT(kernel_ns, 0);
  EXPECT_EQ(std::ranges::count(trace.memory_events, Device::Gpu(0),
                               &profiler::MemoryEvent::device),
            2);

  const profiler::Summary summary = session.KeyAverages();
  const auto row = [&](const char* name) {
    return *std::ranges::find(summary.rows, name, &profiler::SummaryRow::name);
  };
  EXPECT_EQ(row("conv2d").self_cuda_ns, kernel_ns);
  EXPECT_EQ(row("outer").self_cuda_ns, 0);
  EXPECT_EQ(row("outer").cuda_ns, kernel_ns);
  EXPECT_EQ(summary.cuda_ns, kernel_ns + row("upload").cuda_ns);
  EXPECT_EQ(row("upload").peak_bytes, 0);  // That is the CPU's memory.
  EXPECT_THAT(summary.Table({.sort_by = "self_cuda_time_total"}).value(),
              testing::ContainsRegex("Self CUDA % +Self CUDA +CUDA total +CUDA "
                                     "time avg +CUDA Mem +Self CUDA Mem"));
}

}  // namespace
}  // namespace strider::test
