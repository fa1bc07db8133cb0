// Devices, as far as the default build has them: no code for the CPU may touch
// a view that says it is on a GPU. //tests/cuda has the rest.

#include <vector>

#include "strider/core/backend_state.h"
#include "strider/core/hooks.h"
#include "strider/core/npy.h"
#include "strider/model/builder.h"
#include "strider/model/executor.h"
#include "strider/observers/observer.h"
#include "strider/ops/nn/nn.h"
#include "strider/quant/quantize.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;

TEST(DeviceTest, ViewsKeepTheirDevice) {
  float value = 0;
  const TensorView view(&value, {1}, Layout::kContiguous, Device::Gpu(2));
  EXPECT_EQ(ConstTensorView(view).device().ToString(), "cuda:2");
  EXPECT_EQ(TensorView(&value, {1}).device().ToString(), "cpu");
}

TEST(DeviceTest, ACpuContextAllocatesAndCopies) {
  ASSERT_OK_AND_ASSIGN(const Context context, Context::Create({.threads = 1}));
  EXPECT_EQ(context.device(), Device::Cpu());
  const std::vector<int32_t> values = {1, 2, 3};
  ASSERT_OK_AND_ASSIGN(Tensor copy, context.Allocate(DType::kInt32, {3}));
  ASSERT_OK(context.Copy({values.data(), {3}}, copy));
  EXPECT_OK(context.Synchronize());
  EXPECT_THAT(copy.elements<int32_t>(), testing::ElementsAre(1, 2, 3));
  EXPECT_TRUE(Fails(context.Copy({values.data(), {2}}, copy), "shape"));
  EXPECT_TRUE(Fails(context.Copy({values.data(), DType::kFloat32, {3}}, copy),
                    "int32", "float32"));
  EXPECT_TRUE(Fails(context.Copy(copy, copy), "overlap"));
  EXPECT_TRUE(Fails(Context::Create({.cuda = {.allow_tf32 = true}}),
                    "must be cuda, not native"));

  const auto timer = context.backend_state().NewTimer();
  for (const int laps : {3, 1}) {
    ASSERT_OK(timer->Start(1));
    for (int i = 0; i < laps; ++i) ASSERT_OK(timer->Lap());
    EXPECT_EQ(timer->LapMilliseconds()->size(), laps);
  }
}

TEST(DeviceTest, AnAdoptedBufferGoesBackToItsOwnerOnce) {
  struct Owner : internal::MemoryOwner {
    void Release(void* memory, int64_t bytes) override {
      released.emplace_back(memory, bytes);
    }
    std::vector<std::pair<void*, int64_t>> released;
  };
  const auto owner = std::make_shared<Owner>();
  const int64_t before = AllocatedBytes();
  char memory[8];
  {
    Buffer first(memory, 8, owner);
    const Buffer second = std::move(first);
    EXPECT_EQ(second.size(), 8);
    EXPECT_EQ(AllocatedBytes(), before);
  }
  EXPECT_THAT(owner->released, testing::ElementsAre(testing::Pair(memory, 8)));
  EXPECT_EQ(AllocatedBytes(), before);
}

// Calls a function with each of its tensors on a GPU in turn, and then none.
class CpuOnlyTest : public testing::Test {
 protected:
  TensorView Next(const Shape& shape, DType dtype = DType::kFloat32) {
    // The tensors of one call share no memory, and reading this one would
    // crash.
    if (next_++ == on_gpu_) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return {reinterpret_cast<void*>(4096), dtype, shape, Layout::kContiguous,
              Device::Gpu(0)};
    }
    return {memory_[next_], dtype, shape};
  }
  TensorView Image(DType dtype = DType::kFloat32) {
    return Next({1, 1, 1, 1}, dtype);
  }

  void Check(const char* name, absl::FunctionRef<absl::Status()> call) {
    for (on_gpu_ = 0;; ++on_gpu_) {
      next_ = 0;
      const absl::Status status = call();
      if (on_gpu_ >= next_) {
        EXPECT_OK(status) << name;
        return;
      }
      EXPECT_TRUE(Fails(status, "is on cuda:0", "must be on cpu"))
          << name << ", tensor " << on_gpu_;
    }
  }

  Context context_ = Context::Create({.threads = 1}).value();

 private:
  int64_t memory_[8][2] = {};
  int next_ = 0;
  int on_gpu_ = 0;
};

#define CHECK_CALL(...) \
  Check(#__VA_ARGS__, [&] { return absl::Status(test::StatusOf(__VA_ARGS__)); })

TEST_F(CpuOnlyTest, CoreAndObservers) {
  CHECK_CALL(Tensor::CopyOf(Image(), Layout::kChannelsLast));
  CHECK_CALL(context_.Copy(Image(), Image()));
  CHECK_CALL(WriteNpy(testing::TempDir() + "/image.npy", Image()));
  CHECK_CALL(MinMaxObserver::Create()->Observe(context_, Image()));
  CHECK_CALL(HistogramObserver::Create()->Observe(context_, Image()));
}

TEST_F(CpuOnlyTest, ConvolutionAndQuantization) {
  constexpr DType kByte = DType::kInt8;
  const Quantization unit = Quantization::PerTensor({});
  const float one = 1;
  const int8_t step = 1;
  CHECK_CALL(Conv2d::Create({}, Image(), Next({1})));
  CHECK_CALL(Conv2d::Create({}, {&one, {1, 1, 1, 1}})
                 ->Run(context_, Image(), Image(), {Image()}));
  CHECK_CALL(QuantizedConv2d::Create({}, Image(kByte), unit, Next({1})));
  CHECK_CALL(QuantizedConv2d::Create({}, {&step, {1, 1, 1, 1}}, unit)
                 ->Run(context_, {Image(kByte)}, {Image(kByte)},
                       {QuantizedInput{Image(kByte)}}));
  CHECK_CALL(Quantize(context_, Image(), Image(kByte), unit));
  CHECK_CALL(Quantize(context_, Image(), kByte, unit));
  CHECK_CALL(Dequantize(context_, Image(kByte), unit, Image()));
}

TEST_F(CpuOnlyTest, TheOtherOperators) {
  Context& c = context_;
  const float one = 1;
  const int64_t zeros[4] = {};
  CHECK_CALL(nn::Unary(c, {nn::UnaryOp::kRelu}, Image(), Image()));
  CHECK_CALL(nn::Binary(c, nn::BinaryOp::kAdd, Image(), Image(), Image()));
  CHECK_CALL(nn::Linear::Create({}, Next({1, 1}), Next({1})));
  CHECK_CALL(nn::Linear::Create({}, {&one, {1, 1}})->Run(c, Image(), Image()));
  CHECK_CALL(nn::MatMul(c, {.c = Image()}, Image(), Image(), Image()));
  CHECK_CALL(nn::Copy(c, Image(), Image()));
  CHECK_CALL(nn::Permute(c, {3, 2, 1, 0}, Image(), Image()));
  CHECK_CALL(nn::Concat(c, 0, {Next({1}), Next({1})}, Next({2})));
  CHECK_CALL(nn::Slice(c, {}, Image(), Image()));
  CHECK_CALL(nn::Pad(c, {.before = zeros, .after = zeros, .value = Next({})},
                     Image(), Image()));
  CHECK_CALL(nn::Gather(c, 0, Image(), Next({1}, DType::kInt64), Image()));
  CHECK_CALL(nn::FoldBatchNorm({Next({1}), Next({1}), Next({1}), Next({1})},
                               Next({1}), Next({1})));
  CHECK_CALL(nn::ScaleShift(c, Image(), Next({1}), Next({1}), Image()));
  CHECK_CALL(nn::LayerNorm(c, {.weight = Next({1}), .bias = Next({1})}, Image(),
                           Image()));
  CHECK_CALL(nn::Softmax(c, 1, Image(), Image()));
  CHECK_CALL(nn::MaxPool(c, {}, Image(), Image()));
  CHECK_CALL(nn::AveragePool(c, {}, Image(), Image()));
  CHECK_CALL(nn::AdaptiveAveragePool(c, Image(), Image()));
  CHECK_CALL(nn::AdaptiveMaxPool(c, Image(), Image()));
  CHECK_CALL(nn::Mean(c, {2, 3}, Image(), Image()));
}

TEST_F(CpuOnlyTest, Models) {
  model::ModelBuilder net("relu");
  net.Output("y", net.Relu("", net.Input("x", {1, 1, 1, 1})));
  const model::Model relu = std::move(net).Build().value();
  CHECK_CALL(model::RunModel(relu, context_, {Image()}));
  CHECK_CALL(model::Executor::Create(relu, context_)
                 ->Run(context_, {Image()}, {Image()}));
}

}  // namespace
}  // namespace strider
