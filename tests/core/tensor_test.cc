#include "strider/core/tensor.h"

#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include "gtest/gtest.h"
#include "strider/core/transpose.h"
#include "strider/core/view_checks.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;

constexpr Layout kNchw = Layout::kContiguous;
constexpr Layout kNhwc = Layout::kChannelsLast;

std::vector<uint8_t> RandomBytes(int64_t count) {
  std::mt19937 random(count);
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

std::vector<int64_t> Strides(const Shape& shape, Layout layout) {
  std::vector<int64_t> strides(shape.rank());
  for (int i = 0; i < shape.rank(); ++i) strides[i] = shape.Stride(i, layout);
  return strides;
}

TEST(ShapeTest, CountsElementsAndBytes) {
  const Shape shape{2, 3, 5};
  EXPECT_EQ(shape.num_elements(), 30);
  EXPECT_EQ(*shape.ByteSize(DType::kFloat32), 120);
  EXPECT_EQ(*shape.ByteSize(DType::kUInt8), 30);
  EXPECT_EQ(*shape.ByteSize(DType::kInt8), 30);
  EXPECT_EQ(*shape.ByteSize(DType::kInt32), 120);
  EXPECT_EQ(*shape.ByteSize(DType::kInt64), 240);
  EXPECT_EQ(*Shape().ByteSize(DType::kFloat32), 4);
  EXPECT_EQ(*Shape({4, 0, 2}).ByteSize(DType::kFloat32), 0);
  EXPECT_EQ(shape.ToString(), "2x3x5");
  EXPECT_EQ(Shape().ToString(), "scalar");
}

TEST(ShapeTest, RejectsNegativeAndOverflowingDimensions) {
  constexpr int64_t kLimit = int64_t{1} << 56;
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  EXPECT_TRUE(Fails(Shape({0, -3}).ByteSize(DType::kInt8), "negative", "-3"));
  EXPECT_EQ(*Shape({kLimit}).ByteSize(DType::kInt8), kLimit);
  for (const Shape& shape : {Shape{kLimit / 4 + 1}, Shape{kMax, kMax},
                             Shape{1LL << 32, 1LL << 32}, Shape{0, kMax}}) {
    EXPECT_TRUE(
        Fails(shape.ByteSize(DType::kFloat32), shape.ToString(), "overflows"));
  }
}

TEST(ShapeTest, HasPyTorchsStrides) {
  EXPECT_EQ(Strides({2, 3, 5, 7}, kNchw),
            (std::vector<int64_t>{105, 35, 7, 1}));
  EXPECT_EQ(Strides({2, 3, 5, 7}, kNhwc),
            (std::vector<int64_t>{105, 1, 21, 3}));
  EXPECT_EQ(Strides({2, 3, 5}, kNhwc), (std::vector<int64_t>{15, 1, 3}));
  EXPECT_EQ(Strides({2, 3}, kNhwc), (std::vector<int64_t>{3, 1}));
}

static_assert(std::is_convertible_v<TensorView, ConstTensorView>);
static_assert(!std::is_convertible_v<ConstTensorView, TensorView>);
static_assert(!std::is_convertible_v<const Tensor&, TensorView>);

TEST(ViewTest, BorrowsMemoryAndGivesItOnlyAsItsOwnType) {
  float values[6] = {};
  const TensorView view(values, {2, 3});
  EXPECT_EQ(view.dtype(), DType::kFloat32);
  EXPECT_EQ(view.data<float>(), values);
  EXPECT_EQ(view.elements<float>().size(), 6U);
  EXPECT_EQ(view.data<int32_t>(), nullptr);
  EXPECT_TRUE(view.elements<int32_t>().empty());
}

TEST(ViewTest, CheckNamesTheRoleAndTheFault) {
  alignas(4) uint8_t bytes[16] = {};
  const auto floats = [](const void* data, const Shape& shape) {
    return ConstTensorView(data, DType::kFloat32, shape);
  };
  EXPECT_OK(CheckView("x", floats(bytes, {4}), DType::kFloat32));
  EXPECT_OK(CheckView("x", floats(nullptr, {4, 0})));
  EXPECT_TRUE(Fails(CheckView("bias", floats(nullptr, {4})), "bias", "null"));
  EXPECT_TRUE(Fails(CheckView("bias", floats(bytes, {-4})), "bias", "-4"));
  EXPECT_TRUE(
      Fails(CheckView("bias", floats(bytes + 1, {2})), "bias", "aligned to 4"));
  EXPECT_TRUE(Fails(CheckView("bias", floats(bytes, {4}), DType::kInt8),
                    "bias is float32 but must be int8"));
}

TEST(ViewTest, FindsOverlapToTheElement) {
  const float values[8] = {};
  const auto check = [&](int a, int64_t a_size, int b, int64_t b_size) {
    return CheckDisjoint("input", {values + a, {a_size}}, "output",
                         {values + b, {b_size}});
  };
  EXPECT_OK(check(0, 4, 4, 4));
  EXPECT_OK(check(4, 4, 0, 4));
  EXPECT_OK(check(0, 8, 3, 0));
  EXPECT_TRUE(Fails(check(0, 5, 4, 4), "input and output", "by 4 bytes"));
  EXPECT_TRUE(Fails(check(4, 4, 0, 5), "by 4 bytes"));
  EXPECT_TRUE(Fails(check(0, 8, 2, 3), "by 12 bytes"));
}

TEST(ViewTest, LayoutsDifferOnlyWhereTheOrderDoes) {
  const float values[12] = {};
  const auto check = [&](const Shape& a, const Shape& b) {
    return CheckSameArrangement("a", {values, a, kNchw}, "b",
                                {values, b, kNhwc});
  };
  EXPECT_OK(check({2, 1, 2, 3}, {2, 1, 2, 3}));
  EXPECT_OK(check({2, 6, 1, 1}, {2, 6, 1, 1}));
  EXPECT_OK(check({3, 4}, {3, 4}));
  EXPECT_TRUE(Fails(check({1, 2, 2, 3}, {1, 2, 2, 3}), "channels-last"));
  EXPECT_TRUE(Fails(check({3, 4}, {4, 3}), "3x4", "4x3"));
}

TEST(TensorTest, AllocationErrorsNameTheShape) {
  EXPECT_TRUE(Fails(Tensor::Allocate(DType::kFloat32, {2, -1}), "2x-1"));
  const auto huge = Tensor::Allocate(DType::kFloat32, {1 << 25, 1 << 25});
  EXPECT_TRUE(Fails(huge, "33554432x33554432", "out of memory"));
  EXPECT_TRUE(absl::IsResourceExhausted(huge.status()));
}

TEST(TensorTest, CopiesBetweenLayouts) {
  for (const DType dtype : {DType::kUInt8, DType::kFloat32, DType::kInt64}) {
    for (const Shape& shape :
         {Shape{2, 3, 5, 7}, Shape{3, 19, 6, 11}, Shape{2, 17, 1, 1}}) {
      SCOPED_TRACE(shape.ToString() + " " + DTypeName(dtype));
      const int64_t size = SizeOf(dtype);
      const int64_t channels = shape[1];
      const int64_t pixels = shape[2] * shape[3];
      const std::vector<uint8_t> nchw = RandomBytes(*shape.ByteSize(dtype));
      std::vector<uint8_t> nhwc(nchw.size());
      for (int64_t i = 0; i < shape.num_elements(); ++i) {
        const int64_t pixel = i / pixels / channels * pixels + i % pixels;
        std::memcpy(&nhwc[(pixel * channels + i / pixels % channels) * size],
                    &nchw[i * size], size);
      }
      for (const Layout from : {kNchw, kNhwc}) {
        for (const Layout to : {kNchw, kNhwc}) {
          const ConstTensorView source((from == kNchw ? nchw : nhwc).data(),
                                       dtype, shape, from);
          ASSERT_OK_AND_ASSIGN(const Tensor copy, Tensor::CopyOf(source, to));
          EXPECT_EQ(copy.shape(), shape);
          EXPECT_EQ(copy.layout(), to);
          const auto* got = static_cast<const uint8_t*>(copy.view().raw_data());
          EXPECT_EQ(std::vector(got, got + nchw.size()),
                    to == kNchw ? nchw : nhwc);
        }
      }
    }
  }
}

TEST(TensorTest, CopiesAnEmptyTensorButNotAMissingOne) {
  const float* none = nullptr;
  ASSERT_OK_AND_ASSIGN(const Tensor empty,
                       Tensor::CopyOf({none, {0, 3, 2, 2}}, kNhwc));
  EXPECT_TRUE(empty.elements<float>().empty());
  EXPECT_TRUE(Fails(Tensor::CopyOf({none, {1, 3, 2, 2}}, kNhwc), "null"));
}

TEST(TransposeTest, MovesEachElementAndLeavesTheGapsBetweenRows) {
  const int64_t sides[] = {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 33, 64, 67};
  for (const int64_t size : {1, 2, 4, 8}) {
    for (const int64_t rows : sides) {
      for (const int64_t columns : sides) {
        const int64_t from_stride = columns + 3;
        const int64_t to_stride = rows + 5;
        const auto from = RandomBytes(rows * from_stride * size);
        std::vector<uint8_t> got(columns * to_stride * size, 0xA5);
        std::vector<uint8_t> expected = got;
        for (int64_t r = 0; r < rows; ++r) {
          for (int64_t c = 0; c < columns; ++c) {
            std::memcpy(&expected[(c * to_stride + r) * size],
                        &from[(r * from_stride + c) * size], size);
          }
        }
        Transpose(size, rows, columns, from.data(), from_stride, got.data(),
                  to_stride);
        ASSERT_EQ(got, expected) << rows << "x" << columns << " of " << size;
      }
    }
  }
}

}  // namespace
}  // namespace strider
