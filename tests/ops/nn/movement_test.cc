#include <algorithm>
#include <numeric>

#include "tests/ops/nn/harness.h"

namespace strider::test::nn_ops {
namespace {

class MovementTest : public testing::TestWithParam<DType> {
 protected:
  // Values that every type holds. Every tenth tensor spans several tasks.
  Array NextInput() {
    return Integers(++inputs_ % 10 == 0 ? Index{2, 37, 15, 21}
                                        : random_.Dims(random_.Int(1, 5)));
  }
  Array Integers(const Index& dims) {
    return Array::Of(dims, [&](const Index&) {
      return GetParam() == DType::kBool ? random_.Int(0, 1)
                                        : random_.Int(-99, 99);
    });
  }
  testing::AssertionResult Moves(const Operator& op,
                                 const std::vector<Array>& inputs,
                                 const Array& expected) {
    return Computes(op, inputs, expected, {.dtype = GetParam()});
  }

  Random random_{1};
  int inputs_ = 0;
};

INSTANTIATE_TEST_SUITE_P(, MovementTest,
                         testing::Values(DType::kFloat32, DType::kInt8,
                                         DType::kInt64, DType::kBool));

TEST_P(MovementTest, CopyBroadcasts) {
  for (int trial = 0; trial < Trials(40); ++trial) {
    const Index dims = NextInput().dims;
    Index from(dims.begin() + trial % 3 / 2, dims.end());
    for (int64_t& dim : from) dim = random_.Int(0, 3) == 0 ? 1 : dim;
    const Array x = Integers(from);
    ASSERT_TRUE(Moves(
        [](Context& context, const Inputs& in, const TensorView& out) {
          return nn::Copy(context, in[0], out);
        },
        {x}, Array::Of(dims, [&](const Index& i) { return x.At(i); })));
  }
}

TEST_P(MovementTest, Permute) {
  for (int trial = 0; trial < Trials(60); ++trial) {
    const Array x = NextInput();
    Index order(x.dims.size());
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < std::ssize(order); ++i) {
      std::swap(order[i], order[random_.Int(0, i)]);
    }
    Index dims;
    for (const int64_t axis : order) dims.push_back(x.dims[axis]);
    const Array expected = Array::Of(dims, [&](const Index& at) {
      Index from = at;
      for (size_t i = 0; i < at.size(); ++i) from[order[i]] = at[i];
      return x.At(from);
    });
    ASSERT_TRUE(Moves(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          return nn::Permute(context, order, in[0], out);
        },
        {x}, expected));
  }
}

TEST_P(MovementTest, Concat) {
  for (int trial = 0; trial < Trials(40); ++trial) {
    std::vector<Array> parts = {NextInput()};
    Index dims = parts[0].dims;
    const int64_t axis = random_.Int(0, std::ssize(dims) - 1);
    for (int i = 0; i < trial % 4; ++i) {
      Index next = dims;
      dims[axis] += next[axis] = random_.Int(0, 5);
      parts.push_back(Integers(next));
    }
    const Array expected = Array::Of(dims, [&](Index at) {
      auto part = parts.begin();
      for (; at[axis] >= part->dims[axis]; ++part) at[axis] -= part->dims[axis];
      return part->At(at);
    });
    ASSERT_TRUE(Moves(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          return nn::Concat(context, axis - std::ssize(dims), in, out);
        },
        parts, expected));
  }
}

TEST_P(MovementTest, Slice) {
  for (int trial = 0; trial < Trials(80); ++trial) {
    const Array x = NextInput();
    std::vector<nn::SliceRange> ranges;
    std::vector<Index> picked(x.dims.size());
    Index dims;
    for (int axis = 0; axis < std::ssize(x.dims); ++axis) {
      const int64_t size = x.dims[axis];
      // Positions from -1 to size, written from either end.
      int64_t start = random_.Int(-1, size / 2);
      int64_t stop = random_.Int(size / 2, size);
      const int64_t step = random_.Int(1, 2) * (random_.Int(0, 3) > 0 ? 1 : -1);
      if (step < 0) std::swap(start, stop);
      const auto written = [&](int64_t at) {
        return at < 0 || (at < size && trial % 2 == 0) ? at - size : at;
      };
      ranges.push_back({axis, written(start), written(stop), step});
      start =
          step > 0 ? std::max<int64_t>(start, 0) : std::min(start, size - 1);
      for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step) {
        picked[axis].push_back(i);
      }
      dims.push_back(std::ssize(picked[axis]));
    }
    const Array expected = Array::Of(dims, [&](Index at) {
      for (size_t i = 0; i < at.size(); ++i) at[i] = picked[i][at[i]];
      return x.At(at);
    });
    ASSERT_TRUE(Moves(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          return nn::Slice(context, ranges, in[0], out);
        },
        {x}, expected));
  }
}

// Walks a position back into [0, size), or gives -1 for the constant.
int64_t PadSource(nn::PadMode mode, int64_t at, int64_t size) {
  while (at < 0 || at >= size) {
    if (mode == nn::PadMode::kConstant) return -1;
    if (mode == nn::PadMode::kEdge || size == 1) return at < 0 ? 0 : size - 1;
    if (mode == nn::PadMode::kWrap) {
      at += at < 0 ? size : -size;
    } else {
      at = at < 0 ? -at : 2 * (size - 1) - at;
    }
  }
  return at;
}

TEST_P(MovementTest, Pad) {
  for (int trial = 0; trial < Trials(60); ++trial) {
    const auto mode = static_cast<nn::PadMode>(trial % 4);
    const Array x = Integers(random_.Dims(random_.Int(1, 4)));
    Index before;
    Index after;
    Index dims;
    for (const int64_t size : x.dims) {
      const int64_t most = size == 0 && trial % 4 != 0 ? 0 : 4;
      before.push_back(random_.Int(size > 2 ? -1 : 0, most / 2));
      after.push_back(random_.Int(size > 2 ? -1 : 0, most));
      dims.push_back(size + before.back() + after.back());
    }
    const bool has_value = trial % 8 == 0;
    const Array expected = Array::Of(dims, [&](Index at) -> double {
      for (size_t i = 0; i < at.size(); ++i) {
        const int64_t first = std::max<int64_t>(-before[i], 0);
        const int64_t end = x.dims[i] + std::min<int64_t>(after[i], 0);
        at[i] = first + PadSource(mode, at[i] - before[i] - first, end - first);
        if (at[i] < first) return has_value ? 1 : 0;
      }
      return x.At(at);
    });
    ASSERT_TRUE(Moves(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          nn::PadOptions options = {before, after, mode};
          if (has_value) options.value = in[1];
          return nn::Pad(context, options, in[0], out);
        },
        {x, {{}, {1}}}, expected));
  }
}

TEST_P(MovementTest, Gather) {
  for (int trial = 0; trial < Trials(40); ++trial) {
    const Array x = NextInput();
    const int64_t axis = random_.Int(0, std::ssize(x.dims) - 1);
    const int64_t size = x.dims[axis];
    const Index shapes[] = {{}, {5}, {2, 3}, {0}};
    const Array indices =
        Array::Of(shapes[size == 0 ? 3 : trial % 4],
                  [&](const Index&) { return random_.Int(-size, size - 1); });
    const int64_t rank = std::ssize(indices.dims);
    Index dims = x.dims;
    dims.insert(dims.erase(dims.begin() + axis), indices.dims.begin(),
                indices.dims.end());
    const Array expected = Array::Of(dims, [&](Index at) {
      const auto first = at.begin() + axis;
      const auto index =
          static_cast<int64_t>(indices.At(Index(first, first + rank)));
      at.insert(at.erase(first, first + rank), (index + size) % size);
      return x.At(at);
    });
    const Index wide(indices.values.begin(), indices.values.end());
    const std::vector<int32_t> narrow(wide.begin(), wide.end());
    const Shape shape(indices.dims);
    ASSERT_TRUE(Moves(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          return nn::Gather(context, axis, in[0],
                            trial % 3 == 0
                                ? ConstTensorView(narrow.data(), shape)
                                : ConstTensorView(wide.data(), shape),
                            out);
        },
        {x}, expected));
  }
}

TEST(MovementShapeTest, SlicesWithExtremeBounds) {
  constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
  constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
  EXPECT_EQ(*nn::SlicedShape({5, 3}, {{0, kMax, kMin, -1}}), Shape({5, 3}));
  EXPECT_EQ(*nn::SlicedShape({5, 3}, {{0, kMin, kMax, kMax}}), Shape({1, 3}));
  EXPECT_EQ(*nn::SlicedShape({5, 3}, {{-1, -1, kMin, kMin}}), Shape({5, 1}));
  EXPECT_EQ(*nn::SlicedShape({5, 3}, {{0, 4, 2}}), Shape({0, 3}));
}

TEST(MovementShapeTest, RefusesBadArguments) {
  EXPECT_TRUE(Fails(nn::PermutedShape({2, 3}, {0}), "1 axes"));
  EXPECT_TRUE(Fails(nn::PermutedShape({2, 3}, {1, 1}), "more than once"));
  EXPECT_TRUE(Fails(nn::ConcatShape({}, 0), "at least one"));
  EXPECT_TRUE(Fails(nn::ConcatShape({Shape{2, 3}, Shape{2, 4}}, 0), "2x4"));
  EXPECT_TRUE(Fails(nn::ConcatShape({Shape{2, 3}, Shape{2}}, 1), "alone"));
  EXPECT_TRUE(Fails(nn::SlicedShape({4}, {{0, 0, 4, 0}}), "must not be 0"));
  EXPECT_TRUE(Fails(nn::PaddedShape({4}, {{-3}, {-2}}), "crops more"));
  EXPECT_TRUE(Fails(nn::PaddedShape({4}, {{1LL << 62}, {1LL << 62}}), "2^56"));
  EXPECT_TRUE(Fails(nn::PaddedShape({0}, {{1}, {1}, nn::PadMode::kEdge}),
                    "no element"));
  float data[4] = {1, 2, 3, 4};
  int32_t indices[2] = {0, 2};
  const TensorView x(data, {2});
  EXPECT_TRUE(
      Fails(nn::Gather(PlainContext(), 0, x, {indices, {2}}, {data + 2, {2}}),
            "index 2"));
  EXPECT_EQ(data[2], 3);
  EXPECT_TRUE(Fails(nn::Copy(PlainContext(), x, {indices, {2}}), "int32"));
  EXPECT_TRUE(Fails(nn::Copy(PlainContext(), x, {data + 2, {1}}), "broadcast"));
}

}  // namespace
}  // namespace strider::test::nn_ops
