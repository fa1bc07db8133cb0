#include <algorithm>
#include <cmath>

#include "tests/ops/nn/harness.h"

namespace strider::test::nn_ops {
namespace {

struct Sizes {
  int64_t m;
  int64_t k;
  int64_t n;
};

// Mostly small; now and then one is beyond a task's rows, columns or depth.
Sizes RandomSizes(Random& random, int trial) {
  return {random.Int(0, trial % 11 == 1 ? 400 : 14),
          random.Int(0, trial % 11 == 2 ? 2000 : 20),
          random.Int(0, trial % 11 < 3 ? 40 : 150)};
}

// Rounding errors grow with the root of the depth, and so does the sum.
double Tolerance(const Sizes& sizes) { return 1e-6 + 1e-7 * sizes.k; }

Index With(Index dims, int64_t rows, int64_t columns, bool swap = false) {
  dims.push_back(swap ? columns : rows);
  dims.push_back(swap ? rows : columns);
  return dims;
}

Operator MatMul(const nn::MatMulOptions& given) {
  return [=](Context& context, const Inputs& in, const TensorView& out) {
    nn::MatMulOptions options = given;
    if (in.size() > 2) options.c = in[2];
    return nn::MatMul(context, options, in[0], in[1], out);
  };
}

TEST(MatMulTest, MatchesTheReference) {
  Random random(1);
  for (int trial = 0; trial < Trials(100); ++trial) {
    const Sizes s = RandomSizes(random, trial);
    const nn::MatMulOptions o = {.transpose_a = random.Int(0, 1) == 1,
                                 .transpose_b = random.Int(0, 1) == 1,
                                 .alpha = trial % 2 == 0 ? 1 : -0.5F,
                                 .beta = 0.25F};
    const Index batches[][3] = {
        {{}, {}, {}}, {{2}, {}, {2}}, {{2, 1}, {3}, {2, 3}}, {{1}, {2}, {2}}};
    const auto& [a_batch, b_batch, batch] = batches[random.Int(0, 3)];
    std::vector<Array> in = {
        random.Values(With(a_batch, s.m, s.k, o.transpose_a), -1, 1),
        random.Values(With(b_batch, s.k, s.n, o.transpose_b), -1, 1)};
    const Index dims = With(batch, s.m, s.n);
    const Index c_dims[] = {{}, {s.n}, {s.m, 1}, dims};
    if (trial % 5 < 4) in.push_back(random.Values(c_dims[trial % 5]));
    const Array expected = Array::Of(dims, [&](const Index& at) {
      Index i = at;
      Index j = at;
      if (o.transpose_a) i.back() = at.end()[-2];
      if (o.transpose_b) j.end()[-2] = at.back();
      double sum = 0;
      for (int64_t k = 0; k < s.k; ++k) {
        i.end()[o.transpose_a ? -2 : -1] = j.end()[o.transpose_b ? -1 : -2] = k;
        sum += in[0].At(i) * in[1].At(j);
      }
      return o.alpha * sum + (in.size() > 2 ? o.beta * in[2].At(at) : 0);
    });
    ASSERT_TRUE(Computes(MatMul(o), in, expected, {.absolute = Tolerance(s)}))
        << "trial " << trial;
  }
}

TEST(MatMulTest, TakesVectors) {
  const Array v = {{2}, {1, 10}};
  const Array stack = {{2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}};
  EXPECT_TRUE(Computes(MatMul({}), {v, v}, {{}, {101}}));
  EXPECT_TRUE(Computes(MatMul({}), {v, stack}, {{2, 2}, {31, 42, 75, 86}}));
  EXPECT_TRUE(Computes(MatMul({}), {stack, v}, {{2, 2}, {21, 43, 65, 87}}));
  EXPECT_TRUE(Computes(MatMul({.beta = 0}), {v, v, {{}, {kNan}}}, {{}, {101}}));
}

TEST(LinearTest, MatchesTheReference) {
  Random random(2);
  for (int trial = 0; trial < Trials(100); ++trial) {
    const Sizes s = RandomSizes(random, trial);
    const bool transposed = trial % 2 == 0;
    const bool has_bias = trial % 3 != 0;
    const Activation clamp = trial % 4 < 2 ? Activation::Relu() : Activation();
    const Index leading[] = {{}, {s.m}, {2, s.m}, {2, s.m, 2}};
    Index dims = leading[random.Int(0, 3)];
    dims.push_back(s.k);
    const Array x = random.Values(dims, -1, 1);
    const Array w = random.Values(With({}, s.n, s.k, transposed), -1, 1);
    const Array bias = random.Values({s.n});
    dims.back() = s.n;
    const Array expected = Array::Of(dims, [&](Index at) {
      const int64_t n = at.back();
      double sum = has_bias ? bias.values[n] : 0;
      for (int64_t k = 0; k < s.k; ++k) {
        at.back() = k;
        sum += x.At(at) * w.values[transposed ? k * s.n + n : n * s.k + k];
      }
      return std::max<double>(sum, clamp.min);
    });
    ASSERT_TRUE(Computes(
        [&](Context& context, const Inputs& in, const TensorView& out) {
          const auto linear = nn::Linear::Create(
              {transposed}, in[1],
              has_bias ? std::optional(in[2]) : std::nullopt);
          return linear.ok() ? linear->Run(context, in[0], out, clamp)
                             : linear.status();
        },
        {x, w, bias}, expected, {.absolute = Tolerance(s)}))
        << "trial " << trial;
  }
}

TEST(LinearTest, AddsAResidualAtEitherPrecision) {
  Random random(3);
  const Array x = random.Values({2, 13, 900}, -1, 1);
  const Array w = random.Values({900, 70}, -1, 1);
  const Array residual = random.Values({2, 13, 70});
  const Array expected = Array::Of(residual.dims, [&](const Index& at) {
    double sum = residual.At(at);
    for (int64_t k = 0; k < 900; ++k)
      sum += x.At({at[0], at[1], k}) * w.At({k, at[2]});
    return std::max(sum, 0.0);
  });
  // The norms' product is 300.
  for (const auto& [precision, bound] : {std::pair{Precision::kFloat32, 1e-4},
                                         std::pair{Precision::kFast, 2e-2}}) {
    EXPECT_TRUE(Computes(
        [precision = precision](Context& context, const Inputs& in,
                                const TensorView& out) {
          const nn::Linear linear =
              nn::Linear::Create(
                  {.transposed_weights = true, .precision = precision}, in[1])
                  .value();
          EXPECT_OK(nn::Copy(context, in[2], out));
          return linear.RunWith(context, in[0], out, {out, Activation::Relu()});
        },
        {x, w, residual}, expected, {.absolute = bound}));
  }
}

TEST(MatMulTest, RefusesBadArguments) {
  EXPECT_TRUE(Fails(nn::MatMulShape({}, {2, 3}, {4, 5}), "sizes 3 and 4"));
  EXPECT_TRUE(Fails(nn::MatMulShape({}, {}, {1}), "scalar"));
  EXPECT_TRUE(Fails(nn::MatMulShape({}, {2, 1, 1}, {3, 1, 1}), "broadcast"));
  float data[12] = {};
  const TensorView a(data, {2, 2});
  const TensorView three(data + 8, {3});
  EXPECT_TRUE(Fails(nn::MatMul(PlainContext(), {}, a, a, a), "overlap"));
  EXPECT_TRUE(
      Fails(nn::MatMul(PlainContext(), {.c = three}, a, a, {data + 4, {2, 2}}),
            "c has shape 3"));
  EXPECT_TRUE(Fails(nn::Linear::Create({}, three), "2 dimensions"));
  EXPECT_TRUE(Fails(nn::Linear::Create({}, a, three), "bias has shape 3"));
  ASSERT_OK_AND_ASSIGN(const nn::Linear linear, nn::Linear::Create({}, a));
  EXPECT_TRUE(Fails(linear.OutputShape({2, 3}), "2x3", "2 input features"));
}

}  // namespace
}  // namespace strider::test::nn_ops
