#include <algorithm>
#include <bit>
#include <cmath>

#include "tests/ops/nn/harness.h"

namespace strider::test::nn_ops {
namespace {

using nn::BinaryOp;
using nn::UnaryOp;

constexpr int kBinaryOps = 8;

// x gate, with the limit 0 at -inf.
double Gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Elu(double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }

struct UnaryCase {
  nn::UnaryFunction function;
  double (*reference)(double);
  double absolute = 0;
  double relative = 0;
};

// docs/operators.md quotes these bounds.
constexpr UnaryCase kUnaryCases[] = {
    {{UnaryOp::kRelu}, [](double x) { return x < 0 ? 0 : x; }},
    {{UnaryOp::kClip, -1, 6}, [](double x) { return std::clamp(x, -1., 6.); }},
    {{UnaryOp::kClip, 2, 1}, [](double x) { return std::isnan(x) ? x : 1; }},
    {{UnaryOp::kLeakyRelu, 0.25},
     [](double x) { return x < 0 ? x / 4 : x; },
     2e-45},
    {{UnaryOp::kSigmoid}, Sigmoid, 1e-38, 4e-7},
    {{UnaryOp::kHardSigmoid, 0.25, 0.5},
     [](double x) { return std::clamp(x / 4 + 0.5, 0., 1.); },
     1e-7},
    {{UnaryOp::kHardSwish},
     [](double x) { return Gated(x, std::clamp(x / 6 + 0.5, 0., 1.)); },
     2e-45,
     4e-7},
    {{UnaryOp::kSilu},
     [](double x) { return Gated(x, Sigmoid(x)); },
     1e-36,
     4e-7},
    {{UnaryOp::kTanh}, [](double x) { return std::tanh(x); }, 0, 5e-7},
    {{UnaryOp::kErf}, [](double x) { return std::erf(x); }, 2e-45, 5e-7},
    {{UnaryOp::kGelu},
     [](double x) { return Gated(x, std::erfc(-x / std::sqrt(2.)) / 2); },
     1.5e-6,
     4e-7},
    {{UnaryOp::kGeluTanh},
     [](double x) {
       const double u = std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
       return Gated(x, (1 + std::tanh(u)) / 2);
     },
     1e-7,
     4e-7},
    {{UnaryOp::kExp}, [](double x) { return std::exp(x); }, 2e-45, 3e-7},
    {{UnaryOp::kSqrt}, [](double x) { return std::sqrt(x); }, 0, 6e-8},
    {{UnaryOp::kNeg}, [](double x) { return -x; }},
    {{UnaryOp::kAbs}, [](double x) { return std::abs(x); }},
    {{UnaryOp::kReciprocal}, [](double x) { return 1 / x; }, 2e-45, 6e-8},
    {{UnaryOp::kSoftplus},
     [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); },
     2e-45,
     4e-7},
    {{UnaryOp::kElu, 1.5}, [](double x) { return Elu(x, 1.5); }, 2e-45, 3e-7},
    {{UnaryOp::kSelu, 1.75, 0.75},
     [](double x) { return 0.75 * Elu(x, 1.75); },
     2e-45,
     3e-7},
    {{UnaryOp::kCelu, 0.75},
     [](double x) { return 0.75 * Elu(x / 0.75, 1); },
     2e-45,
     3e-7},
    {{UnaryOp::kCelu, -1},
     [](double x) { return x < 0 ? -std::expm1(-x) : x; },
     2e-45,
     3e-7},
    {{UnaryOp::kMish},
     [](double x) { return Gated(x, std::tanh(std::log1p(std::exp(x)))); },
     2e-43,
     5e-7},
    {{UnaryOp::kSoftsign},
     [](double x) {
       return std::isinf(x) ? std::copysign(1, x) : x / (1 + std::abs(x));
     },
     0,
     2e-7},
    {{UnaryOp::kSwish, 2},
     [](double x) { return Gated(x, Sigmoid(2 * x)); },
     1e-36,
     4e-7},
    {{UnaryOp::kSwish, -1},
     [](double x) { return Gated(x, Sigmoid(-x)); },
     1e-36,
     4e-7},
    {{UnaryOp::kThresholdedRelu, 3}, [](double x) { return x <= 3 ? 0 : x; }},
    {{UnaryOp::kLog}, [](double x) { return std::log(x); }, 0, 3e-7},
    {{UnaryOp::kSin}, [](double x) { return std::sin(x); }, 0, 1.2e-7},
    {{UnaryOp::kCos}, [](double x) { return std::cos(x); }, 0, 1.2e-7},
    {{UnaryOp::kFloor}, [](double x) { return std::floor(x); }},
    {{UnaryOp::kCeil}, [](double x) { return std::ceil(x); }},
    {{UnaryOp::kRound}, [](double x) { return std::nearbyint(x); }},
    {{UnaryOp::kSign},
     [](double x) {
       return x == 0 || std::isnan(x) ? x : std::copysign(1, x);
     }},
};

testing::AssertionResult UnaryMatches(const UnaryCase& c, const Array& x) {
  Array expected = x;
  for (double& value : expected.values) {
    value = c.reference(value);
    if (std::abs(value) > std::numeric_limits<float>::max()) value *= kInf;
  }
  return Computes(
             [&](Context& context, const Inputs& in, const TensorView& out) {
               return nn::Unary(context, c.function, in[0], out);
             },
             {x}, expected, {c.absolute, c.relative, true})
         << " for op " << static_cast<int>(c.function.op);
}

TEST(UnaryTest, StaysWithinItsBoundOverAllFloats) {
  Array x = Random(1).Values({Trials(40000)}, -12, 12);
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 4294967291 / Trials(40000)) {
    x.values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  x.values.insert(x.values.end(), {kNan, kInf, -kInf, -0.0, 88.71875, 88.75,
                                   -87.5, -88.5, -103.5, -104.5, 3, -3, 0, 1,
                                   0.5, 1.5, -2.5, 8388607.5, 0x1p-149});
  x.dims = {static_cast<int64_t>(x.values.size())};
  for (const UnaryCase& c : kUnaryCases) EXPECT_TRUE(UnaryMatches(c, x));
}

TEST(UnaryTest, TakesAnyShape) {
  Random random(2);
  for (int trial = 0; trial < Trials(100); ++trial) {
    ASSERT_TRUE(UnaryMatches(kUnaryCases[trial % std::size(kUnaryCases)],
                             random.Values(random.Dims(random.Int(0, 5)))));
  }
}

testing::AssertionResult BinaryMatches(BinaryOp op, const Array& a,
                                       const Array& b, const Index& dims,
                                       const Activation& clamp = {}) {
  const Array expected = Array::Of(dims, [&](const Index& i) {
    const double x = a.At(i);
    const double y = b.At(i);
    const double results[] = {x + y,
                              x - y,
                              x * y,
                              x / y,
                              std::pow(x, y),
                              std::isnan(y) ? y : std::min(x, y),
                              std::isnan(y) ? y : std::max(x, y),
                              x < 0 ? x * y : x};
    return std::clamp<double>(results[static_cast<int>(op)], clamp.min,
                              clamp.max);
  });
  return Computes(
      [&](Context& context, const Inputs& in, const TensorView& out) {
        return nn::Binary(context, op, in[0], in[1], out, clamp);
      },
      {a, b}, expected, {.relative = 1.2e-7, .in_place = a.dims == dims});
}

TEST(BinaryTest, Broadcasts) {
  Random random(3);
  for (int trial = 0; trial < Trials(300); ++trial) {
    const Index dims = random.Dims(random.Int(0, 5));
    Index a = dims;
    Index b = dims;
    for (size_t i = 0; i < dims.size(); ++i) {
      if (const int64_t pick = random.Int(0, 3); pick < 2) {
        (pick == 0 ? a : b)[i] = 1;
      }
    }
    while (!b.empty() && b[0] == 1) b.erase(b.begin());
    if (trial % 2 == 0) std::swap(a, b);
    ASSERT_TRUE(BinaryMatches(
        static_cast<BinaryOp>(trial / 2 % kBinaryOps), random.Values(a),
        random.Values(b), dims,
        trial % 3 == 0 ? Activation::Clamp(-1, 0.5) : Activation()));
  }
}

TEST(BinaryTest, SplitsLargeImagesAmongThreads) {
  Random random(4);
  const Array image = random.Values({2, 43, 19, 23});
  for (const Index& dims :
       {image.dims, Index{43, 1, 1}, Index{2, 43, 1, 1}, Index{}}) {
    EXPECT_TRUE(
        BinaryMatches(BinaryOp::kMul, image, random.Values(dims), image.dims));
  }
}

TEST(BinaryTest, RepeatsShortRowsOnEitherSide) {
  Random random(5);
  for (const int64_t channels : {2, 10, 48, 127}) {
    const Array image = random.Values({2, channels, 1, 3000 / channels});
    const Array slopes = random.Values({2, channels, 1, 1});
    EXPECT_TRUE(BinaryMatches(BinaryOp::kPRelu, image, slopes, image.dims));
    EXPECT_TRUE(BinaryMatches(BinaryOp::kSub, slopes, image, image.dims));
  }
}

TEST(BinaryTest, KeepsSpecialValues) {
  const Array x = {{6, 1}, {kNan, kInf, -kInf, 0, -3, 1}};
  const Array y = {{7}, {kNan, kInf, -kInf, 0, -1, 0.5, 2}};
  for (int op = 0; op < kBinaryOps; ++op) {
    EXPECT_TRUE(BinaryMatches(static_cast<BinaryOp>(op), x, y, {6, 7},
                              Activation::Relu()));
  }
  EXPECT_TRUE(BinaryMatches(BinaryOp::kPow, x, {{1, 1, 1}, {2}}, {1, 6, 1}));
}

TEST(ElementwiseTest, RefusesBadArguments) {
  Context& context = PlainContext();
  float data[8] = {};
  int32_t ints[4] = {};
  const TensorView x(data, {4});
  const TensorView y(data + 4, {4});
  EXPECT_TRUE(Fails(nn::BroadcastShape({2, 3}, {4}), "2x3", "broadcast"));
  EXPECT_TRUE(Fails(nn::BroadcastShape({1LL << 40, 1}, {1LL << 40}), "2^56"));
  EXPECT_TRUE(Fails(nn::Unary(context, {}, x, {data + 1, {4}}), "overlap"));
  EXPECT_TRUE(Fails(nn::Unary(context, {}, x, {data + 4, {2, 2}}), "2x2"));
  EXPECT_TRUE(Fails(nn::Unary(context, {}, {ints, {4}}, y), "int32"));
  EXPECT_TRUE(Fails(nn::Binary(context, BinaryOp::kAdd, x, {data, {1}}, x),
                    "b and output overlap"));
  EXPECT_TRUE(Fails(nn::Unary(context, {}, {data, {1, 2, 4}},
                              {data, {1, 2, 4}, Layout::kChannelsLast}),
                    "overlap"));
  EXPECT_TRUE(Fails(nn::Binary(context, BinaryOp::kAdd, x, x, y, {2, 1}),
                    "min <= max"));
}

}  // namespace
}  // namespace strider::test::nn_ops
