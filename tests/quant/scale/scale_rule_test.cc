// tests/observers/golden_test.cc compares the same arithmetic with PyTorch's.

#include "strider/quant/scale/scale_rule.h"

#include <cfloat>
#include <cmath>

#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

using test::Fails;

constexpr DType kInt8 = DType::kInt8;

QParams For(const ScaleOptions& options, float min, float max) {
  return ScaleRule::Create(options).value().ForRange(min, max);
}

TEST(ScaleRuleTest, Affine) {
  EXPECT_EQ(For({}, -1, 3), QParams({4.0F / 255, 64}));
  EXPECT_EQ(For({.dtype = kInt8}, -1, 3), QParams({4.0F / 255, -64}));
  EXPECT_EQ(For({.reduce_range = true}, -1, 3), QParams({4.0F / 127, 32}));
  EXPECT_EQ(For({.dtype = kInt8, .reduce_range = true}, -1, 3),
            QParams({4.0F / 127, -32}));
  EXPECT_EQ(For({.quant_max = 15}, -1, 2), QParams({0.2F, 5}));
}

TEST(ScaleRuleTest, IncludesZeroAndRoundsHalfToEven) {
  EXPECT_EQ(For({}, 100, 255), QParams({1, 0}));
  EXPECT_EQ(For({}, -255, -100), QParams({1, 255}));
  EXPECT_EQ(For({}, -2.5, 252.5), QParams({1, 2}));
  EXPECT_EQ(For({}, -3.5, 251.5), QParams({1, 4}));
}

TEST(ScaleRuleTest, Symmetric) {
  EXPECT_EQ(For({.symmetric = true}, -255, 3), QParams({2, 128}));
  EXPECT_EQ(For({.dtype = kInt8, .symmetric = true}, -1, 255), QParams({2, 0}));
  EXPECT_EQ(For({.symmetric = true, .quant_max = 255}, 0, 255),
            QParams({2, 127}));
  EXPECT_EQ(For({.dtype = kInt8, .symmetric = true, .quant_min = -127}, 0, 127),
            QParams({1, 0}));
}

TEST(ScaleRuleTest, TheScaleStaysBetweenEpsAndInfinity) {
  EXPECT_EQ(For({}, 0, 0), QParams({0x1p-23F, 0}));
  EXPECT_EQ(For({.eps = 0.5}, -1, 1), QParams({0.5, 2}));
  EXPECT_FLOAT_EQ(For({}, -3e38F, 3e38F).scale, 2.3529412e36F);
  EXPECT_EQ(For({.quant_max = 1}, -FLT_MAX, FLT_MAX), QParams({FLT_MAX, 1}));
  EXPECT_EQ(For({.symmetric = true, .quant_max = 1}, 0, FLT_MAX),
            QParams({FLT_MAX, 0}));
}

TEST(ScaleRuleTest, RefusesBadOptions) {
  EXPECT_TRUE(Fails(ScaleRule::Create({.dtype = DType::kInt32}), "int32"));
  for (const float eps : {0.0F, -1.0F, 1e-40F, NAN, INFINITY}) {
    EXPECT_TRUE(Fails(ScaleRule::Create({.eps = eps}), "eps"));
  }
  EXPECT_TRUE(
      Fails(ScaleRule::Create({.symmetric = true, .reduce_range = true}),
            "reduce_range", "quint8"));
  EXPECT_TRUE(Fails(ScaleRule::Create({.quant_min = 1}), "1..255"));
  EXPECT_TRUE(Fails(ScaleRule::Create({.quant_min = -1}), "-1..255"));
  EXPECT_TRUE(Fails(ScaleRule::Create({.dtype = kInt8, .quant_max = 128}),
                    "-128..128"));
  EXPECT_TRUE(Fails(ScaleRule::Create({.quant_max = 0}), "two integers"));
  EXPECT_TRUE(Fails(ScaleRule::Create({.reduce_range = true, .quant_max = 1}),
                    "after reduce_range"));
}

}  // namespace
}  // namespace strider
