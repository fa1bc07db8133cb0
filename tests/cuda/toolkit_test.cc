// The real runtime, cuDNN and CUPTI, with every GPU hidden from them.

#include "strider/benchmarks/workloads/workload.h"
#include "strider/ops/cuda/descriptors.h"
#include "strider/profiler/profiler.h"
#include "strider/tests/cuda/gpu_test.h"

namespace strider::test {
namespace {

TEST(Toolkit, SaysThatThereIsNoGpu) {
  EXPECT_TRUE(absl::IsUnavailable(GpuContext().status()));
  EXPECT_TRUE(Fails(GpuContext(), "there is no GPU to use", "NVIDIA driver"));
  if (!profiler::kTracingCompiledIn) return;
  for (const int wait : {0, 3}) {
    EXPECT_TRUE(
        Fails(profiler::Session::Start(
                  {.activities = {profiler::Activity::kCuda},
                   .schedule = profiler::Schedule{.wait = wait, .active = 1}}),
              "there is no GPU to use"));
  }
  EXPECT_OK(profiler::Session::Start());
}

void ExpectCudnnAgrees(const ConvCase& shapes, DType dtype, Layout layout) {
  SCOPED_TRACE(shapes.ToString());
  const Tensor weights = Tensor::Allocate(dtype, shapes.weights).value();
  cuda::CudnnProblem problem = {
      internal::ConvFilter::Create(shapes.options, weights, dtype, {}).value(),
      shapes.input, layout, dtype};
  const internal::FilterAxis y = problem.filter.y;
  const internal::FilterAxis x = problem.filter.x;
  if (y.pad_before != y.pad_after || x.pad_before != x.pad_after) {
    problem = problem.WithPaddingInInput();
  }
  ASSERT_OK_AND_ASSIGN(const auto d, cuda::ConvDescriptors::Create(problem));

  int dims[4] = {};
  int strides[4] = {};
  ASSERT_EQ(cudnnGetConvolutionNdForwardOutputDim(d.conv.get(), d.input.get(),
                                                  d.weights.get(), 4, dims),
            CUDNN_STATUS_SUCCESS);
  const Shape output = shapes.OutputShape();
  EXPECT_THAT(dims, testing::ElementsAreArray(output.dims()));
  cudnnDataType_t type{};
  int rank = 0;
  ASSERT_EQ(cudnnGetTensorNdDescriptor(d.output.get(), 4, &type, &rank, dims,
                                       strides),
            CUDNN_STATUS_SUCCESS);
  for (int axis = 0; axis < 4; ++axis) {
    EXPECT_EQ(strides[axis], output.Stride(axis, layout));
  }
}

TEST(Toolkit, CudnnAcceptsTheDescriptorsAndAgreesOnShapes) {
  std::vector<ConvCase> cases;
  cases.reserve(1000);
  Random random(1);
  for (int i = 0; i < 500; ++i) cases.push_back(ConvCase::Draw(random));
  for (const std::string& name : bench::BuiltInWorkloads()) {
    const bench::Workload workload = bench::LoadWorkload(name).value();
    for (const bench::Layer& layer : workload.layers) {
      if (layer.has_depth() || layer.transposed != 0) continue;
      cases.push_back({{{layer.sh, layer.sw},
                        Padding::Of(layer.ph, layer.pw),
                        {layer.dh, layer.dw},
                        layer.groups},
                       {layer.n, layer.c, layer.h, layer.w},
                       {layer.k, layer.c / layer.groups, layer.kh, layer.kw}});
    }
  }
  for (const ConvCase& shapes : cases) {
    ExpectCudnnAgrees(shapes, DType::kFloat32, Layout::kContiguous);
    ExpectCudnnAgrees(shapes, DType::kFloat32, Layout::kChannelsLast);
    ExpectCudnnAgrees(shapes, DType::kInt8, Layout::kChannelsLast);
  }
}

TEST(Toolkit, ADisagreementOnTheShapeIsAnError) {
  cuda::CudnnProblem lopsided = {.input = {1, 1, 4, 4}};
  lopsided.filter.x.pad_after = 1;
  EXPECT_TRUE(
      Fails(cuda::ConvDescriptors::Create(lopsided), "1x1x4x4, not 1x1x4x5"));
}

}  // namespace
}  // namespace strider::test
