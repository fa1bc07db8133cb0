// What only the double can show: failures, other kinds of machine, and which
// calls are made. It also checks that the double refuses what it says it does.

#include <cuda_runtime_api.h>

#include <set>

#include "strider/core/cuda/allocator.h"
#include "strider/core/cuda/gpu.h"
#include "strider/model/builder.h"
#include "strider/model/executor.h"
#include "strider/model/profile.h"
#include "strider/observers/cuda/gpu_observer.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/cuda/cudnn_conv.h"
#include "strider/ops/cuda/map.h"
#include "strider/profiler/profiler.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/reference/conv.h"
#include "strider/tests/cuda/double/machine.h"
#include "strider/tests/cuda/gpu_test.h"

namespace strider::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Fusion = MachineSettings::Fusion;

Machine& TheMachine() { return Machine::Get(); }

// For every test of this program, the conformance suite's included. It runs
// once the fixture is gone.
class Inspector : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_THAT(TheMachine().TakeViolations(), IsEmpty());
    EXPECT_EQ(TheMachine().Held(), "");
    EXPECT_THAT(cuda::MemoryInUse(), IsEmpty());
    TheMachine().settings = {};
  }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const bool kInspecting = [] {
  testing::UnitTest::GetInstance()->listeners().Append(new Inspector);
  return true;
}();

class DoubleTest : public GpuTest {
 protected:
  using enum cuda::CudnnConv::Residual;

  // Bias, add and ReLU, on NaN too. Returns the calls of the fused function in
  // a second run, which `before_second` precedes.
  int64_t CheckConv(
      cuda::CudnnConv::Residual place, void (*before_second)() = [] {}) {
    const ConvOptions options = {.algorithm = ConvAlgorithm::kDirect};
    Tensor input = random_.Floats({1, 4, 5, 5});
    input.data<float>()[0] = NAN;
    const Tensor weights = random_.Floats({4, 4, 1, 1});
    const Tensor bias = random_.Floats({4});
    const Tensor residual = random_.Floats(input.shape());
    const Tensor apart = Up(residual);
    const Conv2d conv = Conv2d::Create(options, weights, bias).value();
    reference::Conv expected = {options, input, weights, bias, {}, 0};
    if (place != kNone) expected.residual = residual;
    int64_t calls = 0;
    for (int run = 0; run < 2; ++run) {
      if (run == 1) before_second();
      Tensor output = Up(place == kInOutput ? residual : input);
      PostOps post = {.activation = Activation::Relu()};
      if (place != kNone) post.residual = place == kApart ? apart : output;
      calls = -TheMachine().Calls("cudnnConvolutionBiasActivationForward");
      EXPECT_OK(conv.Run(gpu(), Up(input), output, post));
      calls += TheMachine().Calls("cudnnConvolutionBiasActivationForward");
      EXPECT_TRUE(reference::Compare(expected, Down(output))->ok());
    }
    return calls;
  }

  absl::Status Convolve(Precision precision = Precision::kFloat32) {
    Tensor output = Up(random_.Floats({1, 4, 5, 5}));
    return Conv2d::Create({.precision = precision},
                          random_.Floats({4, 4, 1, 1}))
        ->Run(gpu(), Up(output), output);
  }
};

TEST_F(DoubleTest, RefusesHostPointersAndOverruns) {
  Tensor host = random_.Floats({4});
  Tensor device = Up(host);
  cuda::Gpu& state = cuda::Gpu::Of(gpu());
  ASSERT_OK(cuda::Map(state, {}, {host.view()}, device.view()));
  ASSERT_OK(gpu().Synchronize());
  EXPECT_FALSE(state.Fill(device.data<float>(), 0, 513).ok());
  EXPECT_THAT(
      TheMachine().TakeViolations(),
      ElementsAre(HasSubstr("host pointer"), HasSubstr("past the end")));
}

TEST_F(DoubleTest, RefusesAShortWorkspace) {
  const cuda::ConvDescriptors d =
      cuda::ConvDescriptors::Create({.input = {1, 1, 2, 2}}).value();
  Tensor x = Up(random_.Floats({100}));
  Tensor y = Up(x);
  cudnnHandle_t handle = nullptr;
  const float one = 1;
  cudnnCreate(&handle);
  cudnnSetStream(handle, cuda::Gpu::Of(gpu()).stream());
  EXPECT_EQ(cudnnConvolutionForward(
                handle, &one, d.input.get(), x.data<float>(), d.weights.get(),
                x.data<float>(), d.conv.get(),
                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                x.data<float>(), 8, &one, d.output.get(), y.data<float>()),
            CUDNN_STATUS_BAD_PARAM);
  cudnnDestroy(handle);
  EXPECT_THAT(TheMachine().TakeViolations(), ElementsAre(HasSubstr("short")));
}

TEST_F(DoubleTest, GivesNothingBeforeSynchronization) {
  float value = 1;
  const Tensor device = Up({&value, {}});
  value = 0;
  cudaMemcpyAsync(&value, device.data<float>(), sizeof(value),
                  cudaMemcpyDeviceToHost, cuda::Gpu::Of(gpu()).stream());
  EXPECT_EQ(value, 0);
  ASSERT_OK(gpu().Synchronize());
  EXPECT_EQ(value, 1);
}

TEST(Machines, WithoutAUsableGpuSayWhy) {
  for (const auto& [settings, reason] :
       {std::pair<MachineSettings, const char*>{{.gpus = 0}, "shows none"},
        {{.driver_version = 0}, "no NVIDIA driver is installed"},
        {{.driver_version = 12040}, "CUDA 12.4 but must serve 13.0"},
        {{.compute_major = 7}, "capability 7.0 but must have at least 8.0"}}) {
    TheMachine().settings = settings;
    EXPECT_TRUE(absl::IsUnavailable(GpuContext().status()));
    EXPECT_TRUE(Fails(GpuContext(), reason));
  }
}

TEST(Machines, LendTheirStreamAndKeepIt) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, 0);
  EXPECT_TRUE(Fails(GpuContext({.device = 1, .stream = stream}),
                    "belongs to device 0"));
  EXPECT_TRUE(
      Fails(GpuContext({.stream = cudaStreamPerThread}), "every thread"));
  EXPECT_EQ(cuda::Gpu::Of(*GpuContext({.stream = stream})).stream(), stream);
  EXPECT_EQ(TheMachine().Held(), "1 stream; ");
  cudaStreamDestroy(stream);
}

TEST_F(DoubleTest, AFullDeviceGivesUpItsCache) {
  TheMachine().settings.memory_bytes = 3 << 20;
  EXPECT_OK(gpu().Allocate(DType::kUInt8, {2 << 20}));
  ASSERT_OK_AND_ASSIGN(const Tensor kept,
                       gpu().Allocate(DType::kUInt8, {3 << 20}));
  EXPECT_TRUE(Fails(gpu().Allocate(DType::kUInt8, {1}), "out of memory",
                    "3145728 bytes allocated"));
}

TEST_F(DoubleTest, FusesOnlyWhereCudnnIsFaithful) {
  // For no residual, one in the output, and one apart.
  for (const auto& [fusion, calls] :
       {std::pair{Fusion::kExact, std::array{1, 1, 1}},
        {Fusion::kRefused, {0, 0, 0}},
        {Fusion::kLosesNan, {0, 0, 0}},
        {Fusion::kReadsUnscaledAddend, {0, 1, 1}},
        {Fusion::kAddsOnlyTheOutput, {1, 1, 0}}}) {
    TheMachine().settings.fusion = fusion;
    EXPECT_THAT(calls, ElementsAre(CheckConv(kNone), CheckConv(kInOutput),
                                   CheckConv(kApart)));
  }
}

TEST_F(DoubleTest, AFusedCallThatIsRefusedAfterItsProbesRunsUnfused) {
  for (const auto place : {kNone, kInOutput, kApart}) {
    TheMachine().settings.fusion = Fusion::kExact;
    EXPECT_EQ(
        CheckConv(place,
                  [] { TheMachine().settings.fusion = Fusion::kRefused; }),
        1);
  }
}

TEST_F(DoubleTest, EachMathHasItsLayout) {
  ASSERT_OK(Convolve());
  EXPECT_EQ(TheMachine().last.math, CUDNN_FMA_MATH);
  EXPECT_FALSE(TheMachine().last.channels_last);
  ASSERT_OK(Convolve(Precision::kFast));
  EXPECT_EQ(TheMachine().last.math, CUDNN_TENSOR_OP_MATH);
  EXPECT_TRUE(TheMachine().last.channels_last);
}

TEST_F(DoubleTest, TakesTheOtherLayoutIfCudnnLacksOne) {
  TheMachine().settings.has_planes = false;
  EXPECT_EQ(CheckConv(kInOutput), 0);
}

TEST_F(DoubleTest, OnlyARefusalMakesItTryAnotherAlgorithm) {
  using enum absl::StatusCode;
  for (const auto& [status, code] :
       {std::pair{CUDNN_STATUS_NOT_SUPPORTED, kUnimplemented},
        {CUDNN_STATUS_NOT_SUPPORTED_PADDING, kUnimplemented},
        {CUDNN_STATUS_BAD_PARAM, kUnimplemented},
        {CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE, kUnavailable},
        {CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING, kUnavailable},
        {CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH, kUnavailable},
        {CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER, kUnavailable},
        {CUDNN_STATUS_BAD_PARAM_NULL_POINTER, kInternal},
        {CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER, kInternal},
        {CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH, kInternal}}) {
    SCOPED_TRACE(cudnnGetErrorString(status));
    TheMachine().settings.convolution_status = status;
    const int64_t before = TheMachine().Calls("cudnnConvolutionForward");
    const absl::Status result = Convolve();
    EXPECT_EQ(result.code(), code);
    EXPECT_TRUE(
        Fails(result, cudnnGetErrorString(status), ": as the test; has asked"));
    EXPECT_EQ(TheMachine().Calls("cudnnConvolutionForward") > before + 1,
              code == kUnimplemented);
  }
}

TEST(Grids, AreAsLargeAsTheRuntimeSaysFit) {
  for (const int resident : {1, 5}) {
    TheMachine().settings.resident_blocks = resident;
    const Context context = GpuContext().value();
    Tensor values = context.Allocate(DType::kFloat32, {10000}).value();
    ASSERT_OK(
        cuda::Map(cuda::Gpu::Of(context), {}, {values.view()}, values.view()));
    EXPECT_EQ(TheMachine().last.blocks, 3 * resident);
  }
}

TEST_F(DoubleTest, AGlobalPoolGivesEachPlaneABlock) {
  model::ModelBuilder net("pool");
  net.Output(
      "y", net.AdaptiveAveragePool("", net.Input("x", {1, 5, 64, 64}), {1, 1}));
  const Tensor input = random_.Floats({1, 5, 64, 64});
  ASSERT_OK(RunModel(std::move(net).Build().value(), gpu(), {input.view()}));
  EXPECT_EQ(TheMachine().last.blocks, 5);
}

TEST_F(DoubleTest, Int8IsExactWithOrWithoutCudnnsInt8) {
  Tensor weights = Tensor::Allocate(DType::kInt8, {6, 3, 3, 3}).value();
  Tensor input = Tensor::Allocate(DType::kInt8, {2, 6, 7, 7}).value();
  for (Tensor* tensor : {&weights, &input}) {
    for (int8_t& value : tensor->elements<int8_t>()) {
      value = static_cast<int8_t>(random_.Int(-128, 127));
    }
  }
  for (const bool has_int8 : {true, false}) {
    TheMachine().settings.has_int8 = has_int8;
    const auto conv =
        QuantizedConv2d::Create({.padding = Padding::Same(), .groups = 2},
                                weights, Quantization::PerTensor({0.01F, 0}))
            .value();
    Tensor expected = Tensor::Allocate(DType::kInt8, input.shape()).value();
    ASSERT_OK(conv.Run(cpu(), {input, {1, 9}}, {expected, {7, -3}}));
    const Tensor there = Up(input);
    Tensor output = Up(input);
    ASSERT_OK(conv.Run(gpu(), {there, {1, 9}}, {output, {7, -3}}));
    EXPECT_THAT(Down(output).elements<int8_t>(),
                testing::ElementsAreArray(expected.elements<int8_t>()));
    EXPECT_EQ(TheMachine().last.math,
              has_int8 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH);
    EXPECT_EQ(conv.KernelName(gpu(), {there, {1, 9}}).value(),
              has_int8 ? "implicit_precomp_gemm_i8/cudnn"
                       : "implicit_precomp_gemm/cudnn");
  }
}

// Each of the GPU's kernels, with fused, unfused and padded convolutions.
model::Model SmallModel() {
  model::ModelBuilder net("small");
  auto x = net.BatchNorm("bn", net.Input("x", {1, 4, 4, 4}));
  x = net.Relu("", net.Conv("fused", x, {.channels = 4, .bias = true}));
  x = net.Conv("padded", x, {4, {2, 2}, {.padding = Padding::Same()}});
  x = net.MaxPool("pool", net.Clip("", x, 0, 6), {.kernel = {2, 2}});
  net.Output("y", net.Linear("fc", net.Flatten("", x), 3));
  return std::move(net).Build().value();
}

TEST_F(DoubleTest, AWarmRunNeitherAllocatesNorWaitsNorPlans) {
  auto executor = model::Executor::Create(SmallModel(), gpu()).value();
  Tensor output = std::move(executor.AllocateOutputs(gpu())->at(0));
  const Tensor input = Up(random_.Floats({1, 4, 4, 4}));
  auto observer =
      GpuObserver::Create(gpu(), *PerChannelMinMaxObserver::Create()).value();
  const auto slow_calls = [] {
    int64_t calls = 0;
    for (const char* function :
         {"cudaMalloc", "cudaStreamSynchronize", "cudaDeviceSynchronize",
          "cudaEventSynchronize", "cudaMemcpyAsync",
          "cudaOccupancyMaxActiveBlocksPerMultiprocessor",
          "cudnnCreateTensorDescriptor",
          "cudnnGetConvolutionForwardAlgorithm_v7"}) {
      calls += TheMachine().Calls(function);
    }
    return calls;
  };
  std::vector<int64_t> calls;
  for (int run = 0; run < 4; ++run) {
    ASSERT_OK(executor.Run(gpu(), {input.view()}, {output.view()}));
    ASSERT_OK(observer.Observe(input));
    calls.push_back(slow_calls());
  }
  EXPECT_EQ(calls[3], calls[1]);
  EXPECT_EQ(observer.Fetch()->counts().finite, 4 * 64);
}

TEST_F(DoubleTest, LatencyIsByTheDevicesClock) {
  ASSERT_OK_AND_ASSIGN(
      const model::Profile profile,
      TimeModel(SmallModel(), gpu(), {},
                {.warmup = 1, .runs = 2, .layout = Layout::kContiguous}));
  std::vector<double> activities;
  activities.reserve(profile.layers.size());
  for (const model::Row& row : profile.layers) {
    activities.push_back(row.measured.value().lat /
                         Machine::kMillisecondsPerActivity);
  }
  // The padded one fills, copies, convolves and clamps.
  EXPECT_THAT(activities, ElementsAre(1, 1, 0, 4, 0, 1, 0, 1));
  EXPECT_EQ(profile.total.measured.value().lat,
            8 * Machine::kMillisecondsPerActivity);
}

// On the second GPU, so that every call also has to select it.
absl::Status UseEverything(const model::Model& model,
                           std::optional<Context>& context,
                           std::optional<profiler::Session>& session) {
  STRIDER_ASSIGN_OR_RETURN(context, GpuContext({.device = 1}));
  if (profiler::kTracingCompiledIn) {
    STRIDER_ASSIGN_OR_RETURN(
        session,
        profiler::Session::Start({.activities = {profiler::Activity::kCuda}}));
  }
  STRIDER_RETURN_IF_ERROR(
      TimeModel(model, *context, {}, {.warmup = 0, .runs = 1}).status());

  const std::vector<int8_t> bytes(16, 3);
  const ConstTensorView square(bytes.data(), {4, 4, 1, 1});
  STRIDER_ASSIGN_OR_RETURN(const Tensor input, CopyToDevice(*context, square));
  STRIDER_ASSIGN_OR_RETURN(Tensor output, CopyToDevice(*context, input));
  STRIDER_RETURN_IF_ERROR(
      QuantizedConv2d::Create({}, square, Quantization::PerTensor({}))
          ->Run(*context, {input, {}}, {output, {}}));

  STRIDER_ASSIGN_OR_RETURN(const Tensor batch,
                           CopyToDevice(*context, Random(1).Floats({3, 8})));
  STRIDER_ASSIGN_OR_RETURN(
      GpuObserver observer,
      GpuObserver::Create(*context, *MinMaxObserver::Create()));
  STRIDER_RETURN_IF_ERROR(observer.Observe(batch));
  STRIDER_RETURN_IF_ERROR(observer.Fetch().status());
  return session ? session->Stop() : absl::OkStatus();
}

TEST(Failures, OfAnyCallReturnAStatusAndLeakNothing) {
  const model::Model model = SmallModel();
  std::set<std::string> functions;
  int64_t calls = 0;
  for (bool failed = true; failed && !HasFailure(); ++calls) {
    const int64_t on_cpu = AllocatedBytes();
    {
      std::optional<Context> context;
      std::optional<profiler::Session> session;
      Machine::current_device = 0;
      TheMachine().FailAfter(calls);
      const absl::Status status = UseEverything(model, context, session);
      const std::string function = TheMachine().failed();
      TheMachine().FailAfter(-1);
      failed = !function.empty();
      EXPECT_EQ(status.ok(), !failed) << function << ": " << status;
      if (failed) functions.insert(function);
      EXPECT_TRUE(Machine::current_device == 0 || function == "cudaSetDevice");
    }
    EXPECT_EQ(TheMachine().Held(), "") << calls;
    EXPECT_EQ(AllocatedBytes(), on_cpu);
  }
  Machine::current_device = 0;
  RecordProperty("calls", static_cast<int>(calls - 1));
  RecordProperty("functions", static_cast<int>(functions.size()));
  EXPECT_THAT(functions,
              testing::IsSupersetOf(
                  {"cudaMalloc", "cudaLaunchKernel", "cudaEventElapsedTime",
                   "cudaStreamSynchronize", "cudnnCreate",
                   "cudnnSetTensor4dDescriptor", "cudnnConvolutionForward",
                   "cudnnConvolutionBiasActivationForward"}));
}

TEST_F(DoubleTest, ATraceKeepsToItsBudget) {
  if (!profiler::kTracingCompiledIn) GTEST_SKIP() << "tracing is compiled out";
  auto session =
      profiler::Session::Start(
          {.activities = {profiler::Activity::kCuda}, .max_buffer_bytes = 1024})
          .value();
  for (int i = 0; i < 100; ++i) Up(random_.Floats({1}));
  ASSERT_OK(session.Stop());
  const profiler::Trace& trace = session.trace();
  EXPECT_THAT(trace.gpu_spans.size(),
              testing::AllOf(testing::Gt(0), testing::Lt(20)));
  EXPECT_GT(trace.dropped_events, 150);
}

// One block of a grid so large that it reaches past 2^32 in a few steps.
struct BlockOfHugeGrid {
  static int64_t index() { return 1; }
  static int64_t count() { return int64_t{1} << 23; }
  template <typename Work>
  static void EachThread(Work work) {
    work(5);
  }
};

TEST(Kernels, IndexBeyond32Bits) {
  BlockOfHugeGrid block;
  std::vector<int64_t> digits;
  cuda::ForEachIndex(block, int64_t{5} << 30, [&](auto index) {
    digits.push_back(cuda::TakeDigit(index, 1 << 30));
    digits.push_back(index);
  });
  EXPECT_THAT(digits, ElementsAre(261, 0, 261, 2, 261, 4));
}

}  // namespace
}  // namespace strider::test
