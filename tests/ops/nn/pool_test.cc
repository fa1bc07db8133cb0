#include <cmath>

#include "tests/ops/nn/harness.h"

namespace strider::test::nn_ops {
namespace {

double MaxOrNan(double a, double b) { return std::isnan(a) || a > b ? a : b; }

// Counts windows one by one, where the operator has a formula.
int64_t CountWindows(int64_t size, int64_t before, int64_t after, int64_t span,
                     int64_t stride, bool ceil_mode) {
  int64_t count = 0;
  int64_t start = -before;
  for (; start + span <= size + after; start += stride) ++count;
  if (!ceil_mode) return count;
  const bool leftover = start - stride + span < size + after;
  if (leftover) ++count;
  return (leftover ? start : start - stride) >= size ? count - 1 : count;
}

double PoolAt(const Array& x, const nn::PoolOptions& o, bool max,
              const Index& at) {
  double result = max ? -kInf : 0;
  int count = 0;
  for (int64_t i = 0; i < o.kernel.height; ++i) {
    for (int64_t j = 0; j < o.kernel.width; ++j) {
      const int64_t h =
          at[2] * o.stride.height + i * o.dilation.height - o.padding.top;
      const int64_t w =
          at[3] * o.stride.width + j * o.dilation.width - o.padding.left;
      if (h >= 0 && w >= 0 && h < x.dims[2] && w < x.dims[3]) {
        const double value = x.At({at[0], at[1], h, w});
        result = max ? MaxOrNan(result, value) : result + value;
        ++count;
      } else if (o.count_include_pad && h < x.dims[2] + o.padding.bottom &&
                 w < x.dims[3] + o.padding.right) {
        ++count;
      }
    }
  }
  return max || count == 0 ? result : result / count;
}

Operator Pooling(const nn::PoolOptions& options, bool max) {
  return [=](Context& context, const Inputs& in, const TensorView& out) {
    return (max ? nn::MaxPool : nn::AveragePool)(context, options, in[0], out);
  };
}

TEST(PoolTest, MatchesTheReference) {
  Random random(1);
  for (int trial = 0; trial < Trials(160); ++trial) {
    const auto size = [&](int64_t max) {
      return Size2d{random.Int(1, max), random.Int(1, max)};
    };
    const nn::PoolOptions o = {.kernel = size(4),
                               .stride = size(3),
                               .padding = {random.Int(0, 2), random.Int(0, 2),
                                           random.Int(0, 2), random.Int(0, 2)},
                               .dilation = size(2),
                               .ceil_mode = random.Int(0, 1) == 1,
                               .count_include_pad = random.Int(0, 1) == 1};
    const bool wide = trial % 10 < 2;
    Array x = random.Values({random.Int(1, 2), random.Int(1, wide ? 9 : 140),
                             random.Int(1, 8), random.Int(1, wide ? 300 : 8)});
    for (const double special : {kNan, kInf, -kInf}) {
      x.values[random.Int(0, std::ssize(x.values) - 1)] = special;
    }
    const Index dims = {
        x.dims[0], x.dims[1],
        CountWindows(x.dims[2], o.padding.top, o.padding.bottom,
                     (o.kernel.height - 1) * o.dilation.height + 1,
                     o.stride.height, o.ceil_mode),
        CountWindows(x.dims[3], o.padding.left, o.padding.right,
                     (o.kernel.width - 1) * o.dilation.width + 1,
                     o.stride.width, o.ceil_mode)};
    if (dims[2] == 0 || dims[3] == 0) {
      EXPECT_TRUE(Fails(nn::PoolOutputShape(o, Shape(x.dims)), "larger than"));
      continue;
    }
    const bool max = trial % 2 == 0;
    ASSERT_TRUE(Computes(
        Pooling(o, max), {x},
        Array::Of(dims, [&](const Index& i) { return PoolAt(x, o, max, i); }),
        {.absolute = max ? 0 : 5e-7}))
        << "trial " << trial;
  }
}

// Tiles of eight vectors, three, one and a part of one, on up to 16 lanes.
TEST(PoolTest, TakesChannelsInEveryWidthOfTile) {
  const Array x = Random(2).Values({1, 16 * (8 + 3 + 1) + 15, 2, 3});
  const nn::PoolOptions o = {.kernel = {2, 2}};
  for (const bool max : {true, false}) {
    const auto expected = [&](const Index& i) { return PoolAt(x, o, max, i); };
    EXPECT_TRUE(Computes(Pooling(o, max), {x},
                         Array::Of({1, x.dims[1], 1, 2}, expected),
                         {.absolute = max ? 0 : 5e-7}));
  }
}

TEST(PoolTest, AveragesLargeWindowsAccurately) {
  const double value = 200.1F;
  for (const Size2d size : {Size2d{300, 300}, Size2d{1, 90000}}) {
    const Array x = Array::Of({1, 2, size.height, size.width + 1},
                              [&](const Index&) { return value; });
    EXPECT_TRUE(Computes(Pooling({.kernel = size}, false), {x},
                         {{1, 2, 1, 2}, {value, value, value, value}},
                         {.relative = 2e-7}));
  }
}

TEST(PoolTest, GivesKnownValues) {
  const Array x = {{1, 1, 1, 5}, {1, 2, 3, 4, 5}};
  // The last window has the 5, one zero of padding and one step of overhang.
  EXPECT_TRUE(Computes(Pooling({.kernel = {1, 3},
                                .stride = {1, 4},
                                .padding = {.right = 1},
                                .ceil_mode = true,
                                .count_include_pad = true},
                               false),
                       {x}, {{1, 1, 1, 2}, {2, 2.5}}, {.absolute = 3e-7}));
  EXPECT_TRUE(
      Computes(Pooling({.kernel = {2, 2}, .padding = Padding::Same()}, true),
               {x}, {x.dims, {2, 3, 4, 5, 5}}));
  EXPECT_TRUE(Computes(Pooling({.kernel = {2, 2}}, true), {{{0, 3, 4, 4}, {}}},
                       {{0, 3, 3, 3}, {}}));
}

TEST(PoolTest, AdaptsWindowsToTheOutput) {
  Random random(2);
  for (int trial = 0; trial < Trials(40); ++trial) {
    const Array x = random.Values(
        {2, random.Int(1, 70), random.Int(1, 9), random.Int(1, 9)});
    const int64_t limit = trial % 4 < 2 ? 7 : 1;
    const Index dims = {2, x.dims[1], random.Int(1, limit),
                        random.Int(1, limit)};
    const bool max = trial % 2 == 0;
    const Array expected = Array::Of(dims, [&](const Index& at) {
      const auto overlaps = [&](int axis, int64_t i) {
        return (i + 1) * dims[axis] > at[axis] * x.dims[axis] &&
               i * dims[axis] < (at[axis] + 1) * x.dims[axis];
      };
      double result = max ? -kInf : 0;
      int count = 0;
      for (int64_t h = 0; h < x.dims[2]; ++h) {
        for (int64_t w = 0; w < x.dims[3]; ++w) {
          if (!overlaps(2, h) || !overlaps(3, w)) continue;
          const double value = x.At({at[0], at[1], h, w});
          result = max ? MaxOrNan(result, value) : result + value;
          ++count;
        }
      }
      return max ? result : result / count;
    });
    ASSERT_TRUE(Computes(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          return (max ? nn::AdaptiveMaxPool : nn::AdaptiveAveragePool)(
              context, in[0], out);
        },
        {x}, expected, {.absolute = max ? 0 : 5e-7}));
  }
}

TEST(PoolTest, RefusesBadArguments) {
  const Shape image = {1, 1, 4, 4};
  EXPECT_TRUE(Fails(nn::PoolOutputShape({}, {1, 4, 4}), "1x4x4", "NxCxHxW"));
  EXPECT_TRUE(Fails(nn::PoolOutputShape({.stride = {1, 0}}, image),
                    "stride width is 0"));
  EXPECT_TRUE(Fails(nn::PoolOutputShape({.padding = {.top = -1}}, image),
                    "height is -1"));
  EXPECT_TRUE(Fails(nn::PoolOutputShape({.kernel = {1LL << 40, 1}}, image),
                    "kernel height"));
  float data[32] = {};
  EXPECT_TRUE(Fails(nn::MaxPool(PlainContext(), {.kernel = {2, 2}},
                                {data, image}, {data + 16, image}),
                    "1x1x3x3"));
  EXPECT_TRUE(
      Fails(nn::MaxPool(PlainContext(), {}, {data, image}, {data, image}),
            "overlap"));
}

}  // namespace
}  // namespace strider::test::nn_ops
