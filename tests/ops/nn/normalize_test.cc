// Batch norm, and the operators over groups: mean, layer norm, group norm and
// softmax.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/ops/nn/harness.h"

namespace strider::test::nn_ops {
namespace {

// For each group along `axes`, the mean of `term`. The axes are kept.
Array MeanOf(const Index& dims, const Index& axes,
             const std::function<double(const Index&)>& term) {
  Index kept = dims;
  Index group;
  for (const int64_t axis : axes) group.push_back(std::exchange(kept[axis], 1));
  return Array::Of(kept, [&](Index at) {
    const Array terms = Array::Of(group, [&](const Index& member) {
      for (size_t i = 0; i < axes.size(); ++i) at[axes[i]] = member[i];
      return term(at);
    });
    return std::accumulate(terms.values.begin(), terms.values.end(), 0.0) /
           static_cast<double>(terms.values.size());
  });
}

Operator Mean(const Index& axes) {
  return [=](Context& context, const Inputs& in, const TensorView& out) {
    return nn::Mean(context, axes, in[0], out);
  };
}

Operator Softmax(int64_t axis) {
  return [=](Context& context, const Inputs& in, const TensorView& out) {
    return nn::Softmax(context, axis, in[0], out);
  };
}

TEST(MeanTest, ReducesAnyAxes) {
  Random random(1);
  for (int trial = 0; trial < Trials(200); ++trial) {
    const Array x = random.Values(
        trial % 40 == 0 ? Index{2, 70, 11, 13} : random.Dims(random.Int(0, 5)));
    Index axes;
    Index remaining;
    for (int axis = 0; axis < std::ssize(x.dims); ++axis) {
      if (random.Int(0, 1) == 0) {
        axes.push_back(axis);
      } else {
        remaining.push_back(x.dims[axis]);
      }
    }
    Array expected =
        MeanOf(x.dims, axes, [&](const Index& i) { return x.At(i); });
    if (trial % 2 == 0) expected.dims = remaining;
    if (!axes.empty()) axes[0] -= std::ssize(x.dims);
    ASSERT_TRUE(Computes(Mean(axes), {x}, expected, {.absolute = 5e-7}));
  }
}

// One running float32 sum of these would be off by a thousandth.
TEST(MeanTest, StaysAccurateOverLongAxes) {
  const double value = 0.1F;
  const Index dims = {1, 2, 200000};
  EXPECT_TRUE(Computes(Mean({2}),
                       {Array::Of(dims, [&](const Index&) { return value; })},
                       {{1, 2}, {value, value}}, {.relative = 1e-5}));
}

TEST(SoftmaxTest, NormalizesAnyAxis) {
  Random random(2);
  for (int trial = 0; trial < Trials(120); ++trial) {
    // Their exponentials are beyond float32.
    const double offset = 200 * (trial % 3 - 1);
    const Array x = random.Values(
        trial % 30 == 0 ? Index{2, 70, 11, 13} : random.Dims(random.Int(1, 5)),
        offset - 4, offset + 4);
    const int64_t axis = random.Int(0, std::ssize(x.dims) - 1);
    const auto power = [&](const Index& i) { return std::exp(x.At(i)); };
    const Array mean = MeanOf(x.dims, {axis}, power);
    const Array expected = Array::Of(x.dims, [&](const Index& i) {
      return power(i) / (mean.At(i) * x.dims[axis]);
    });
    ASSERT_TRUE(Computes(Softmax(axis - trial % 2 * std::ssize(x.dims)), {x},
                         expected, {.relative = 2e-6, .in_place = true}));
  }
}

TEST(SoftmaxTest, TreatsSpecialValuesAsPyTorchDoes) {
  EXPECT_TRUE(Computes(
      Softmax(1),
      {{{5, 2, 1}, {-kInf, 1, kNan, 1, kInf, 1, -kInf, -kInf, 3e38, -3e38}}},
      {{5, 2, 1}, {0, 1, kNan, kNan, kNan, kNan, kNan, kNan, 1, 0}}));
}

TEST(LayerNormTest, NormalizesAnyRunOfAxes) {
  Random random(3);
  for (int trial = 0; trial < Trials(120); ++trial) {
    // With this mean, the mean of the squares would lose the variance.
    const double offset = trial % 5 == 0 ? 100 : 0;
    const Array x = random.Values(
        trial % 31 == 0 ? Index{2, 70, 11, 13} : random.Dims(random.Int(1, 5)),
        offset - 2, offset + 2);
    const int64_t first = random.Int(0, std::ssize(x.dims) - 1);
    const int64_t last = random.Int(first, std::ssize(x.dims) - 1);
    Index axes(last - first + 1);
    std::iota(axes.begin(), axes.end(), first);
    const Index dims(x.dims.begin() + first, x.dims.begin() + last + 1);
    const Array weight = random.Values(dims, -1, 1);
    const Array bias = random.Values(dims);
    const bool has_weight = trial % 3 != 0;
    const bool has_bias = trial % 4 != 0;
    const bool rms = trial % 7 == 1;
    const Array mean =
        MeanOf(x.dims, axes, [&](const Index& i) { return rms ? 0 : x.At(i); });
    const Array variance = MeanOf(x.dims, axes, [&](const Index& i) {
      return std::pow(x.At(i) - mean.At(i), 2);
    });
    const Array expected = Array::Of(x.dims, [&](const Index& i) {
      const Index within(i.begin(), i.begin() + last + 1);
      return (x.At(i) - mean.At(i)) / std::sqrt(variance.At(i) + 0.25) *
                 (has_weight ? weight.At(within) : 1) +
             (has_bias ? bias.At(within) : 0);
    });
    ASSERT_TRUE(Computes(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          nn::LayerNormOptions options = {first, last, 0.25F};
          if (has_weight) options.weight = in[1];
          if (has_bias) options.bias = in[2];
          options.root_mean_square = rms;
          return nn::LayerNorm(context, options, in[0], out);
        },
        {x, weight, bias}, expected,
        {.absolute = 1e-6 * (1 + offset), .in_place = true}));
  }
}

testing::AssertionResult GroupNormMatches(Random& random, const Array& x,
                                          int64_t groups) {
  const Index channels = {x.dims[1]};
  const Array weight = random.Values(channels, -1, 1);
  const Array bias = random.Values(channels);
  const bool has_weight = random.Int(0, 2) != 0;
  const bool has_bias = random.Int(0, 2) != 0;
  const Activation clamp =
      random.Int(0, 2) == 0 ? Activation::Clamp(-1, 0.5) : Activation();
  Array expected = x;
  const int64_t count = std::ssize(x.values);
  const int64_t size = count == 0 ? 0 : count / x.dims[0] / groups;
  for (int64_t first = 0; first < count; first += size) {
    const double* group = &x.values[first];
    const double mean = std::accumulate(group, group + size, 0.0) / size;
    double squares = 0;
    for (int64_t i = 0; i < size; ++i) squares += std::pow(group[i] - mean, 2);
    const int64_t pixels = size * groups / x.dims[1];
    for (int64_t i = 0; i < size; ++i) {
      const int64_t c = (first + i) / pixels % x.dims[1];
      expected.values[first + i] = std::clamp<double>(
          (group[i] - mean) / std::sqrt(squares / size + 0.25) *
                  (has_weight ? weight.values[c] : 1) +
              (has_bias ? bias.values[c] : 0),
          clamp.min, clamp.max);
    }
  }
  return Computes(
      [&](Context& context, const Inputs& in, const TensorView& out) {
        nn::GroupNormOptions options = {groups, 0.25F};
        if (has_weight) options.weight = in[1];
        if (has_bias) options.bias = in[2];
        return nn::GroupNorm(context, options, in[0], out, clamp);
      },
      {x, weight, bias}, expected,
      {.absolute = 5e-7, .relative = 2e-7, .in_place = true});
}

TEST(GroupNormTest, NormalizesAnyGroupsWhateverTheirMean) {
  Random random(5);
  for (int trial = 0; trial < Trials(120); ++trial) {
    Index dims = random.Dims(random.Int(2, 5));
    const int64_t groups = std::max<int64_t>(1, dims[1]);
    dims[1] *= random.Int(1, 3);
    const double offset = trial % 3 == 0 ? 1e5 : 0;
    ASSERT_TRUE(GroupNormMatches(random,
                                 random.Values(dims, offset - 2, offset + 2),
                                 trial % 4 == 0 ? 1 : groups));
  }
}

TEST(GroupNormTest, SharesLargeGroupsAndManyGroupsAmongThreads) {
  Random random(6);
  EXPECT_TRUE(GroupNormMatches(random, random.Values({2, 6, 131, 97}), 2));
  EXPECT_TRUE(GroupNormMatches(random, random.Values({1, 45, 41, 43}), 45));
  EXPECT_TRUE(GroupNormMatches(random, random.Values({9, 300, 5}), 300));
  // Sums about a first element that is so far out are the hardest.
  Array x = random.Values({1, 2, Trials(500000)}, 999, 1001);
  x.values[0] = 0;
  EXPECT_TRUE(GroupNormMatches(random, x, 1));
}

TEST(GroupNormTest, KeepsSpecialValuesToTheirGroups) {
  EXPECT_TRUE(Computes(
      [](Context& context, const Inputs& in, const TensorView& out) {
        return nn::GroupNorm(context, {4, 0}, in[0], out);
      },
      {{{1, 4, 2}, {1, kNan, kInf, 1, 0x1p100, -0x1p100, 1, 3}}},
      {{1, 4, 2}, {kNan, kNan, kNan, kNan, 1, -1, -1, 1}}));
}

TEST(BatchNormTest, FoldsIntoAScaleAndAShift) {
  Random random(4);
  for (int trial = 0; trial < Trials(60); ++trial) {
    const Array x = random.Values(random.Dims(random.Int(2, 5)));
    const Index channels = {x.dims[1]};
    const std::vector<Array> inputs = {
        x, random.Values(channels), random.Values(channels),
        random.Values(channels), random.Values(channels, 0.5, 2)};
    const Activation clamp = trial % 2 == 0 ? Activation::Relu() : Activation();
    const Array expected = Array::Of(x.dims, [&](const Index& i) {
      const auto of = [&](int input) { return inputs[input].At({i[1]}); };
      return std::max<double>(
          (x.At(i) - of(3)) / std::sqrt(of(4) + 0.125) * of(1) + of(2),
          clamp.min);
    });
    ASSERT_TRUE(Computes(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          Tensor scale = *Tensor::Allocate(DType::kFloat32, Shape(channels));
          Tensor shift = *Tensor::Allocate(DType::kFloat32, Shape(channels));
          STRIDER_RETURN_IF_ERROR(nn::FoldBatchNorm(
              {in[1], in[2], in[3], in[4], 0.125F}, scale, shift));
          return nn::ScaleShift(context, in[0], scale, shift, out, clamp);
        },
        inputs, expected, {.absolute = 2e-6, .in_place = true}));
  }
}

// Visiting each row would take days.
TEST(NormalizeTest, EmptyRowsCostNothing) {
  float none = 0;
  const TensorView x(&none, {int64_t{1} << 50, 0});
  EXPECT_TRUE(nn::Softmax(PlainContext(), 1, x, x).ok());
  EXPECT_TRUE(nn::LayerNorm(PlainContext(), {}, x, x).ok());
}

TEST(NormalizeTest, RefusesBadArguments) {
  Context& context = PlainContext();
  float data[12] = {};
  const TensorView x(data, {2, 3});
  const TensorView pair(data + 6, {2});
  EXPECT_TRUE(Fails(nn::Softmax(context, 2, x, x), "axis 2", "2x3"));
  EXPECT_TRUE(Fails(nn::ReducedShape({2, 3}, {1, -1}, true), "more than once"));
  EXPECT_TRUE(Fails(nn::Mean(context, {0}, x, pair), "must have shape 3"));
  EXPECT_TRUE(Fails(nn::ScaleShift(context, x, pair, pair, x), "scale", "3"));
  EXPECT_TRUE(Fails(nn::ScaleShift(context, pair, x, x, pair), "channel axis"));
  EXPECT_TRUE(Fails(nn::LayerNorm(context, {.bias = pair}, x, x), "bias"));
  EXPECT_TRUE(Fails(nn::LayerNorm(context, {.epsilon = -1}, x, x), "epsilon"));
  EXPECT_TRUE(Fails(nn::LayerNorm(context, {1, 0}, x, x), "last_axis"));
  EXPECT_TRUE(Fails(nn::GroupNorm(context, {2}, x, x), "groups is 2", "3"));
  EXPECT_TRUE(Fails(nn::GroupNorm(context, {0}, x, x), "groups is 0"));
  EXPECT_TRUE(Fails(nn::GroupNorm(context, {}, pair, pair), "channel axis"));
  EXPECT_TRUE(Fails(nn::GroupNorm(context, {.bias = pair}, x, x), "bias"));
  EXPECT_TRUE(Fails(nn::GroupNorm(context, {1, -1}, x, x), "epsilon"));
}

}  // namespace
}  // namespace strider::test::nn_ops
