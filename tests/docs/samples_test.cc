// Compiles and runs the C++ blocks of the documentation. A test declares what
// its block takes for granted, includes the block (extract_samples.awk names
// them), and checks what the block leaves behind.
//
// Nothing here is in namespace strider, so a block sees only the names that it
// would in a user's code. A header that a block includes is included here too,
// which makes the block's own line harmless inside a function.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "observers/cuda/gpu_observer.h"
#include "strider/model/executor.h"
#include "strider/model/onnx/onnx.h"
#include "strider/model/onnx/save.h"
#include "strider/model/profile.h"
#include "strider/model/quantize/quantize.h"
#include "strider/model/quantize/sample_files.h"
#include "strider/model/session.h"
#include "strider/observers/observer.h"
#include "strider/ops/conv2d.h"
#include "strider/ops/nn/nn.h"
#include "strider/profiler/profiler.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/tests/support/status_matchers.h"

namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::FloatNear;
using testing::HasSubstr;

template <typename T>
strider::Tensor Filled(const strider::Shape& shape, T value) {
  strider::Tensor tensor =
      strider::Tensor::Allocate(strider::DTypeOf(&value), shape).value();
  std::ranges::fill(tensor.elements<T>(), value);
  return tensor;
}

// Works in an empty folder, but for model.onnx and photos/.
class Sample : public testing::Test {
 protected:
  Sample() {
    const fs::path data = home_ / "tests/model/quantized";
    fs::create_directories(folder_ / "photos");
    fs::copy(data / "float.onnx", folder_ / "model.onnx");
    fs::copy(data / "images.npy", folder_ / "photos");
    fs::current_path(folder_);
  }
  ~Sample() override {
    fs::current_path(home_);
    fs::remove_all(folder_);
  }

  strider::Context context = strider::Context::Create().value();

 private:
  const fs::path home_ = fs::current_path();
  const fs::path folder_ = fs::path(testing::TempDir()) / "sample";
};

TEST_F(Sample, Readme) {
  const strider::Tensor input = Filled({1, 2, 3, 3}, 1.0F);
  const strider::Tensor weights = Filled({1, 2, 3, 3}, 1.0F);
  const strider::Tensor bias = Filled({1}, -10.0F);
  strider::Tensor output = Filled({1, 1, 3, 3}, NAN);
#define SAMPLE_README_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_THAT(output.elements<float>(),
              testing::Pointwise(FloatNear(1e-4), {0, 2, 0, 2, 8, 2, 0, 2, 0}));
}

TEST_F(Sample, Core) {
#define SAMPLE_CORE_1
#include "tests/docs/samples.inc"
  EXPECT_EQ(planes.shape(), image.shape());
  EXPECT_EQ(planes.layout(), strider::Layout::kContiguous);
}

TEST_F(Sample, Convolution) {
  const std::vector<float> pixels(3 * 224 * 224, 1);
  const std::vector<float> weights(64 * 3 * 7 * 7, 1);
  const std::vector<float> bias(64, -50);
  std::vector<float> features(64 * 112 * 112, NAN);
#define SAMPLE_CONVOLUTION_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_EQ(features.front(), 0);  // The ReLU of 3 * 4 * 4 - 50.
  EXPECT_EQ(features.back(), 3 * 5 * 5 - 50);
}

TEST_F(Sample, Operators) {
  const strider::Tensor input = Filled({1, 4, 8, 8}, 2.0F);
#define SAMPLE_OPERATORS_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_EQ(output.shape(), Shape({1, 4, 4, 4}));
  EXPECT_THAT(output.elements<float>(),
              Each(FloatNear(2 / (1 + std::exp(-2.0F)), 1e-6)));
}

TEST_F(Sample, Quantization) {
  const strider::Tensor image = Filled({1, 3, 8, 8}, 0.2F);
  const strider::Tensor int8_weights = Filled<int8_t>({2, 3, 7, 7}, 1);
  const std::vector<strider::QParams> weight_params(2, {.scale = 0.1F});
  const strider::Tensor bias = Filled({2}, 0.5F);
  strider::Tensor output = Filled<uint8_t>({1, 2, 4, 4}, 255);
#define SAMPLE_QUANTIZATION_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  // (3 * 4 * 4 * 0.2 * 0.1 + 0.5) / 0.05 is 29.2.
  EXPECT_EQ(output.elements<uint8_t>().front(), 29);
}

TEST_F(Sample, Observers) {
  const strider::Tensor batches[] = {Filled({9}, 0.0F), Filled({9}, 127.0F)};
#define SAMPLE_OBSERVERS_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_NEAR(quantization.params.at(0).scale, 1, 0.01);
  EXPECT_EQ(quantization.params.at(0).zero_point, 0);
}

TEST_F(Sample, PyTorch) {
  const strider::Tensor weights = Filled({2, 3, 3, 3}, 2.55F);
  const strider::Tensor bias = Filled({2}, 0.0F);
#define SAMPLE_PYTORCH_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  ASSERT_OK_AND_ASSIGN(const QuantizedConv2d::Unpacked unpacked, conv.Unpack());
  EXPECT_THAT(unpacked.weights.elements<int8_t>(), Each(127));
  EXPECT_FLOAT_EQ(unpacked.quantization.params.at(1).scale, 0.02F);
}

TEST_F(Sample, ProfilerSession) {
  if (!strider::profiler::kTracingCompiledIn) GTEST_SKIP();
  const auto Infer = [] {};
#define SAMPLE_PROFILER_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_THAT(session.KeyAverages().Table().value(), HasSubstr("inference"));
  EXPECT_FALSE(fs::is_empty("logs"));
}

TEST_F(Sample, ProfilerScope) {
  namespace profiler = strider::profiler;
  if (!profiler::kTracingCompiledIn) GTEST_SKIP();
  const int64_t flops = 1234;
  ASSERT_OK_AND_ASSIGN(profiler::Session session,
                       profiler::Session::Start({.with_flops = true}));
  {
#define SAMPLE_PROFILER_2
#include "tests/docs/samples.inc"
    EXPECT_TRUE(scope.recording());
  }
  ASSERT_OK(session.Stop());
  EXPECT_EQ(session.KeyAverages().rows.at(0).flops, flops);
}

TEST_F(Sample, Models) {
  const strider::Tensor image = Filled({1, 3, 9, 8}, 1.0F);
#define SAMPLE_MODELS_1
#include "tests/docs/samples.inc"
  EXPECT_GT(profile.total.macs, 0);
  EXPECT_EQ(outputs.at(0).shape(), profile.total.out_shapes.at(0));
}

TEST_F(Sample, Serving) {
  struct Request {
    void Reply(
        const absl::StatusOr<std::vector<strider::Tensor>>& outputs) const {
      *rows += outputs.value().at(0).shape()[0];
    }
    strider::Tensor image;
    std::atomic<int64_t>* rows;
  };
  struct {
    std::optional<Request> Pop() {
      const int batch = left--;
      if (batch < 1) return std::nullopt;
      return Request{Filled({batch, 3, 9, 8}, 1.0F), &rows};
    }
    std::atomic<int> left = 4;
    std::atomic<int64_t> rows = 0;
  } queue;
  {
#define SAMPLE_SERVING_1
#include "tests/docs/samples.inc"
  } EXPECT_EQ(queue.rows, 4 + 3 + 2 + 1);
}

TEST_F(Sample, QuantizingModels) {
  const auto MyRecall = [](const strider::model::Model& model) {
    return static_cast<double>(model.output_names().size());
  };
#define SAMPLE_QUANTIZING_MODELS_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_GE(int8.report.output_sqnr_db, 32);
  EXPECT_EQ(int8.report.scores->int8_score, 1);
  EXPECT_OK(LoadOnnx("int8.onnx"));
}

TEST_F(Sample, Backends) {
  if (!strider::LinkedBackendNamed("xnnpack").ok()) GTEST_SKIP();
  const strider::Conv2d conv =
      strider::Conv2d::Create({}, Filled({1, 2, 1, 1}, 3.0F)).value();
  const strider::Tensor input = Filled({1, 2, 4, 4}, 1.0F);
  strider::Tensor output = Filled({1, 1, 4, 4}, NAN);
#define SAMPLE_BACKENDS_1
#include "tests/docs/samples.inc"
  ASSERT_OK(status);
  EXPECT_THAT(output.elements<float>(), Each(6));
}

// These need a GPU, so they are only compiled. An inline function that nothing
// calls is not linked.
[[maybe_unused]] inline void OnGpu(const strider::Conv2d& conv,
                                   const strider::Tensor& image,
                                   strider::Tensor& result) {
#define SAMPLE_CUDA_1
#include "tests/docs/samples.inc"
  const std::vector<Tensor> batches;
#define SAMPLE_CUDA_2
#include "tests/docs/samples.inc"
}

}  // namespace
