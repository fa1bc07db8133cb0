#include <algorithm>
#include <cmath>
#include <optional>

#include "tests/ops/nn/harness.h"

namespace strider::test::nn_ops {
namespace {

using nn::NearestRounding;
using nn::ResizeCoordinates;
using nn::ResizeMode;
using nn::ResizeOptions;

// The formulas of ONNX's specification, for output i of m and n inputs.
double Original(const ResizeOptions& options, const nn::ResizeAxis& axis,
                double i, double n, double m) {
  const double scale = axis.scale.value_or(m / n);
  const double start = axis.roi_start;
  const double end = axis.roi_end;
  const double half_pixel = (i + 0.5) / scale - 0.5;
  const double rules[] = {
      half_pixel,
      n / 2 * (1 - m / (n * scale)) + half_pixel,
      m > 1 ? half_pixel : 0,
      m > 1 ? i * (n - 1) / (m - 1) : 0,
      i / scale,
      (i + 0.5) / scale,
      m > 1 ? start * (n - 1) + i * (end - start) * (n - 1) / (m - 1)
            : (start + end) * (n - 1) / 2};
  // What is a tie but for rounding is a tie.
  const double x = rules[static_cast<int>(options.coordinates)];
  const double tie = std::round(2 * x) / 2;
  return std::abs(x - tie) < 1e-11 ? tie : x;
}

double Filter(const ResizeOptions& options, double offset) {
  const double d = std::abs(offset);
  const double a = options.cubic_coefficient;
  if (options.mode == ResizeMode::kLinear) return d < 1 ? 1 - d : 0;
  if (options.mode == ResizeMode::kCubic) {
    if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
    return d < 2 ? a * (d * d * d - 5 * d * d + 8 * d - 4) : 0;
  }
  const bool chosen[] = {
      offset >= -0.5 && offset<0.5, offset> - 0.5 && offset <= 0.5,
      offset > -1 && offset <= 0, offset >= 0 && offset < 1};
  return chosen[static_cast<int>(options.rounding)] ? 1 : 0;
}

// One axis after another. NaN marks what is extrapolated until the end.
Array Resized(const ResizeOptions& options, Array x, const Index& dims) {
  const bool crops = options.coordinates == ResizeCoordinates::kTfCropAndResize;
  const bool filters = options.mode != ResizeMode::kNearest;
  for (size_t a = 0; a < dims.size(); ++a) {
    const auto axis = options.axes.empty() ? nn::ResizeAxis{} : options.axes[a];
    const int64_t n = x.dims[a];
    const double scale = axis.scale.value_or(1.0 * dims[a] / n);
    if (scale == 1 && (!crops || (axis.roi_start == 0 && axis.roi_end == 1))) {
      continue;
    }
    const double shrink =
        filters && options.antialias ? std::min(scale, 1.0) : 1;
    Index next = x.dims;
    next[a] = dims[a];
    x = Array::Of(next, [&](Index at) {
      const double centre = Original(options, axis, at[a], n, dims[a]);
      if (crops && (centre < 0 || centre > n - 1)) return kNan;
      double sum = 0;
      double weights = 0;
      for (auto i = static_cast<int64_t>(centre - 2 / shrink) - 1;
           i < centre + 2 / shrink; ++i) {
        at[a] = std::clamp<int64_t>(i, 0, n - 1);
        if (filters && options.exclude_outside && at[a] != i) continue;
        const double weight = Filter(options, (i - centre) * shrink);
        if (weight != 0) sum += weight * x.At(at);
        weights += weight;
      }
      return weights == 0 ? 0 : sum / weights;
    });
  }
  for (double& value : x.values) {
    if (std::isnan(value)) value = options.extrapolation_value;
  }
  return x;
}

Operator Resize(const ResizeOptions& options) {
  return [=](Context& context, const Inputs& in, const TensorView& out) {
    const auto resize = nn::Resize::Create(options, in[0].shape(), out.shape());
    return resize.ok() ? resize->Run(context, in[0], out) : resize.status();
  };
}

testing::AssertionResult Matches(Random& random, const ResizeOptions& options,
                                 const Index& from, const Index& to,
                                 DType dtype = DType::kFloat32) {
  const bool exact = options.mode == ResizeMode::kNearest;
  if (dtype == DType::kFloat32) {
    const Array x = random.Values(from);
    return Computes(Resize(options), {x}, Resized(options, x, to),
                    {.absolute = exact ? 0 : 2e-6});
  }
  const int64_t low = dtype == DType::kInt8 ? -128 : 0;
  const int64_t high = dtype == DType::kBool ? 1 : low + 255;
  const Array x =
      Array::Of(from, [&](const Index&) { return random.Int(low, high); });
  Array expected = Resized(options, x, to);
  for (double& value : expected.values) {
    value = std::clamp<double>(value, low, high);
  }
  return Computes(Resize(options), {x}, expected,
                  {.absolute = exact ? 0 : 0.5002, .dtype = dtype});
}

TEST(ResizeTest, FollowsTheSpecificationOnAnyAxes) {
  Random random(1);
  for (int trial = 0; trial < Trials(630); ++trial) {
    ResizeOptions options = {
        .mode = static_cast<ResizeMode>(trial % 3),
        .coordinates = static_cast<ResizeCoordinates>(trial % 7),
        .rounding = static_cast<NearestRounding>(random.Int(0, 3)),
        .cubic_coefficient = random.Int(0, 1) == 0 ? -0.75F : -0.5F,
        .exclude_outside = random.Int(0, 2) == 0,
        .antialias = random.Int(0, 2) == 0,
        .extrapolation_value = 7};
    const Index from = random.Dims(random.Int(0, 5));
    Index to = from;
    for (int64_t& size : to) {
      nn::ResizeAxis& axis = options.axes.emplace_back();
      if (size == 0 || random.Int(0, 2) == 0) continue;
      if (random.Int(0, 1) == 0) {
        axis.scale = static_cast<float>(random.Int(3, 25)) / 10;
        size = static_cast<int64_t>(size * *axis.scale);
      } else {
        size = random.Int(1, 2 * size + 1);
      }
      axis.roi_start = static_cast<float>(random.Int(-2, 8)) / 8;
      axis.roi_end = static_cast<float>(random.Int(2, 10)) / 8;
    }
    const DType types[] = {DType::kFloat32, DType::kFloat32, DType::kUInt8,
                           DType::kInt8,    DType::kInt64,   DType::kBool};
    ASSERT_TRUE(Matches(random, options, from, to,
                        types[random.Int(0, trial % 3 == 0 ? 5 : 3)]))
        << "in trial " << trial;
  }
}

TEST(ResizeTest, CutsLargeImagesIntoTiles) {
  Random random(2);
  for (const ResizeMode mode : {ResizeMode::kNearest, ResizeMode::kLinear}) {
    for (const DType dtype : {DType::kFloat32, DType::kInt8}) {
      const auto matches = [&](const Index& from, const Index& to) {
        return Matches(random, {.mode = mode}, from, to, dtype);
      };
      EXPECT_TRUE(matches({1, 21, 3, 4}, {1, 21, 24, 64}));
      EXPECT_TRUE(matches({1, 96, 2, 50}, {1, 96, 4, 100}));
      EXPECT_TRUE(matches({2, 3, 3, 5, 20}, {2, 3, 6, 10, 40}));
      EXPECT_TRUE(matches({1, 2, 4000}, {1, 2, 9001}));
      EXPECT_TRUE(matches({1, 2, 20000}, {1, 2, 777}));
    }
  }
}

TEST(ResizeTest, BreaksExactTies) {
  const Array x = Array::Of({26}, [](const Index& i) { return i[0]; });
  EXPECT_TRUE(Computes(Resize({.rounding = NearestRounding::kPreferCeil}), {x},
                       {{7}, {1, 5, 9, 13, 16, 20, 24}}));
  EXPECT_TRUE(Computes(Resize({}), {x}, {{7}, {1, 5, 9, 12, 16, 20, 24}}));
  EXPECT_TRUE(Computes(Resize({.mode = ResizeMode::kLinear}),
                       {{{6}, {0, 1, 1, 2, -3, -2}}}, {{3}, {0, 2, -2}},
                       {.dtype = DType::kInt8}));
}

TEST(ResizeTest, TapsOfWeightZeroSpreadNothing) {
  const ResizeOptions options = {ResizeMode::kLinear,
                                 ResizeCoordinates::kAlignCorners};
  const Array x = {{3, 1}, {1, kInf, 3}};
  const Array y = {{5, 1}, {1, kInf, kInf, kInf, 3}};
  // The values lie along each kind of axis in turn.
  for (const int axis : {2, 3, 4}) {
    const auto along = [&](const Array& values, int64_t others) {
      Index dims = {1, 2, others, others, others};
      dims[axis] = values.dims[0];
      return Array::Of(dims,
                       [&](const Index& i) { return values.values[i[axis]]; });
    };
    EXPECT_TRUE(Computes(Resize(options), {along(x, 2)}, along(y, 3)));
  }
}

TEST(ResizeTest, SaturatesTheExtrapolationValue) {
  const ResizeOptions options = {
      .coordinates = ResizeCoordinates::kTfCropAndResize,
      .extrapolation_value = -1e30F,
      .axes = {{.roi_end = 2}}};
  EXPECT_TRUE(Computes(Resize(options), {{{2}, {4, 5}}}, {{3}, {4, 5, -128}},
                       {.dtype = DType::kInt8}));
  EXPECT_TRUE(Computes(Resize(options), {{{2}, {4, 5}}}, {{3}, {4, 5, -0x1p63}},
                       {.dtype = DType::kInt64}));
}

TEST(ResizeTest, RefusesBadArguments) {
  const auto create = nn::Resize::Create;
  EXPECT_TRUE(Fails(create({}, {2, 2}, {4}), "2x2", "ranks"));
  EXPECT_TRUE(Fails(create({}, {0}, {4}), "no element"));
  EXPECT_TRUE(Fails(create({}, {2}, {1LL << 40}), "2^26"));
  EXPECT_TRUE(Fails(create({.axes = {{}}}, {2, 2}, {4, 4}), "1 axes"));
  EXPECT_TRUE(Fails(create({.axes = {{0.0}}}, {2}, {4}), "scale is 0"));
  EXPECT_TRUE(Fails(create({.axes = {{{}, NAN}}}, {2}, {4}), "nan"));
  EXPECT_TRUE(Fails(
      create({.mode = ResizeMode::kCubic, .antialias = true, .axes = {{1e-30}}},
             {2}, {1}),
      "2^26"));
  const nn::Resize linear = create({ResizeMode::kLinear}, {2}, {4}).value();
  Context& context = PlainContext();
  float data[8] = {};
  int32_t ints[6] = {};
  EXPECT_TRUE(
      Fails(linear.Run(context, {data, {3}}, {data + 4, {4}}), "input"));
  EXPECT_TRUE(
      Fails(linear.Run(context, {data, {2}}, {data + 4, {3}}), "output"));
  EXPECT_TRUE(Fails(linear.Run(context, {data, {2}}, {data, {4}}), "overlap"));
  EXPECT_TRUE(
      Fails(linear.Run(context, {ints, {2}}, {ints + 2, {4}}), "int32"));
}

}  // namespace
}  // namespace strider::test::nn_ops
