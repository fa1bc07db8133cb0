#include "strider/tests/support/conv_cases.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "strider/reference/geometry.h"

namespace strider::test {
namespace {

struct Channels {
  int64_t groups;
  int64_t inputs;  // Of one group, as are the outputs.
  int64_t outputs;
};

Channels DrawChannels(Random& random) {
  const auto many = [&] {
    return random.OneIn(3) ? 8 * random.Int(1, 10) : random.Int(1, 70);
  };
  const int64_t power = int64_t{1} << random.Int(1, 4);
  switch (random.Int(0, 7)) {
    case 0:
      return {1, random.Int(1, 4), many()};
    case 1:
      return {random.OneOf<int64_t>({many() + 1, 16 * random.Int(1, 5), 128}),
              1, 1};
    case 2:
      return {random.Int(2, 20), 1,
              random.OneIn(4) ? random.Int(8, 20) : random.Int(2, 5)};
    case 3:
      return {random.Int(2, 160 / power), power, power};
    case 4:
      return {random.Int(2, 5), random.Int(2, 20), random.Int(1, 36)};
    default:
      return {1, many(), many()};
  }
}

Size2d DrawKernel(Random& random) {
  if (random.OneIn(4)) return {random.Int(1, 7), random.Int(1, 7)};
  const auto side = random.OneOf<int64_t>({1, 1, 1, 2, 3, 3, 3, 3, 5, 7});
  return {side, side};
}

Size2d DrawSteps(Random& random, int64_t one_in) {
  if (!random.OneIn(one_in)) return {1, 1};
  if (random.OneIn(2)) return {2, 2};
  return {random.Int(1, 4), random.OneOf<int64_t>({1, 2, 3, 9})};
}

Padding DrawPadding(Random& random, Size2d kernel) {
  switch (random.Int(0, 4)) {
    case 0:
      return Padding::Valid();
    case 1:
      return Padding::Same();
    case 2:
      return {random.Int(0, 5), random.Int(0, 5), random.Int(0, 5),
              random.Int(0, 5)};
    default:
      return Padding::Of(kernel.height / 2, kernel.width / 2);
  }
}

// False too if the input is too small for the kernel.
bool HasAtMostProducts(const ConvCase& shapes, int64_t limit) {
  const auto output =
      reference::OutputShape(shapes.options, shapes.input, shapes.weights);
  return output.ok() &&
         output->num_elements() *
                 (shapes.weights.num_elements() / shapes.weights[0]) <=
             limit;
}

}  // namespace

Tensor Random::Floats(const Shape& shape, float magnitude, Layout layout) {
  Tensor tensor = Tensor::Allocate(DType::kFloat32, shape, layout).value();
  for (float& value : tensor.elements<float>())
    value = Real(-magnitude, magnitude);
  return tensor;
}

ConvCase ConvCase::Draw(Random& random) {
  const bool large = random.OneIn(40);
  const int64_t max_side = large ? 60 : 16;
  const int64_t max_products = large ? 20'000'000 : 400'000;
  const Channels channels = DrawChannels(random);
  const Size2d kernel = DrawKernel(random);
  ConvCase result = {.weights = {channels.groups * channels.outputs,
                                 channels.inputs, kernel.height, kernel.width}};
  for (int64_t attempt = 0;; ++attempt) {
    result.options = {.stride = DrawSteps(random, 3),
                      .padding = DrawPadding(random, kernel),
                      .dilation = DrawSteps(random, 4),
                      .groups = channels.groups};
    const int64_t side = std::max<int64_t>(2, max_side - attempt);
    result.input = {random.OneOf<int64_t>({1, 1, 2, 3}),
                    channels.groups * channels.inputs, random.Int(1, side),
                    random.Int(1, side)};
    if (HasAtMostProducts(result, max_products)) return result;
  }
}

ConvCase ConvCase::DrawForScheme(Random& random, bool integer) {
  auto kernel = random.OneOf<Size2d>(
      {{1, 1}, {1, 1}, {3, 3}, {3, 3}, {3, 3}, {3, 3}, {5, 5}, {1, 7}, {7, 1}});
  if (integer && kernel.height == 5) kernel = {3, 3};
  const bool pointwise = kernel == Size2d{1, 1};
  Channels channels = DrawChannels(random);
  if (pointwise) {
    channels = {1,
                random.OneOf<int64_t>(
                    {2 * random.Int(1, 40), 128, 4 * random.Int(100, 140)}),
                random.OneOf<int64_t>({2 * random.Int(1, 40), 128})};
  } else if (random.OneIn(3)) {
    channels = {random.Int(1, 5), 16 * random.Int(1, 2), 8 * random.Int(1, 5)};
  }
  const bool halves = kernel == Size2d{3, 3} && random.OneIn(2);
  ConvCase result = {.weights = {channels.groups * channels.outputs,
                                 channels.inputs, kernel.height, kernel.width}};
  for (int64_t side = 24;; side = std::max<int64_t>(side - 1, 2)) {
    result.options = {.stride = pointwise ? DrawSteps(random, 3)
                                : halves  ? Size2d{2, 2}
                                          : Size2d{1, 1},
                      .padding = DrawPadding(random, kernel),
                      .dilation = halves ? Size2d{1, 1} : DrawSteps(random, 4),
                      .groups = channels.groups,
                      .algorithm = pointwise ? ConvAlgorithm::kStrassen
                                             : ConvAlgorithm::kWinograd};
    result.input = {random.Int(1, 3), channels.groups * channels.inputs,
                    random.Int(1, side), random.Int(1, side)};
    if (HasAtMostProducts(result, 2'000'000)) return result;
  }
}

Shape ConvCase::OutputShape() const {
  return reference::OutputShape(options, input, weights).value();
}

std::string ConvCase::ToString() const {
  const Padding& pad = options.padding;
  return absl::StrFormat(
      "input %s, weights %s, stride %dx%d, dilation %dx%d, groups %d, padding "
      "%s",
      input.ToString(), weights.ToString(), options.stride.height,
      options.stride.width, options.dilation.height, options.dilation.width,
      options.groups,
      pad.same ? "same"
               : absl::StrFormat("%d,%d,%d,%d", pad.top, pad.bottom, pad.left,
                                 pad.right));
}

std::vector<ConvCase> ExtremeConvCases() {
  const Padding same = Padding::Same();
  return {
      // A window that spans far more input than it reads.
      {{.padding = same, .dilation = {36, 36}}, {1, 512, 5, 5}, {8, 512, 3, 3}},
      {{.stride = {1 << 30, 1 << 30}}, {2, 8, 9, 9}, {8, 8, 3, 3}},
      {{.stride = {1 << 29, 1 << 29}, .padding = Padding::Of(1 << 30, 1 << 30)},
       {1, 3, 4, 4},
       {5, 3, 3, 3}},
      // A row, a column and a batch that are each too long for one tile.
      {{.padding = same}, {1, 4, 2, 20000}, {2, 4, 3, 3}},
      {{.padding = same}, {1, 2, 20000, 1}, {3, 2, 3, 3}},
      {{.padding = same}, {9000, 2, 2, 2}, {3, 2, 3, 3}},
      // Many channels: in, out, depthwise, and out of each group.
      {{}, {1, 20000, 2, 3}, {9, 20000, 1, 1}},
      {{}, {1, 2, 3, 3}, {20000, 2, 1, 1}},
      {{.padding = same, .groups = 5001}, {1, 5001, 3, 4}, {5001, 1, 3, 3}},
      {{.groups = 2}, {1, 6, 2, 2}, {18002, 3, 1, 1}},
      // Large kernels.
      {{.padding = same, .groups = 9}, {1, 9, 8, 8}, {9, 1, 31, 31}},
      {{.groups = 3}, {1, 3, 131, 131}, {3, 1, 130, 130}},
      {{.padding = Padding::Of(1, 0), .groups = 64},
       {1, 64, 168, 170},
       {64, 1, 170, 170}},
  };
}

std::vector<ConvCase> DepthwiseConvCases() {
  std::vector<ConvCase> cases;
  for (const int64_t width : {3, 5, 7}) {
    for (const int64_t channels : {16, 128}) {
      for (const auto& [stride, dilation] :
           {Size2d{1, 1}, Size2d{2, 1}, Size2d{1, 2}}) {
        cases.push_back({{.stride = {stride, stride},
                          .padding = Padding::Same(),
                          .dilation = {dilation, dilation},
                          .groups = channels},
                         {1, channels, 5, 53},
                         {channels, 1, 3, width}});
      }
    }
  }
  return cases;
}

std::map<std::string, ConvCase> SchemeConvCases(bool integer) {
  // One cell an image, and enough images to outweigh reading the weights.
  const auto cell = [&](Size2d outputs, Size2d kernel, int64_t stride,
                        int64_t channels) {
    const bool pointwise = kernel == Size2d{1, 1};
    if (integer) channels = pointwise ? 1024 : 64;
    const int64_t pixels = outputs.height * outputs.width;
    return ConvCase{
        {.stride = {stride, stride},
         .algorithm =
             pointwise ? ConvAlgorithm::kStrassen : ConvAlgorithm::kWinograd},
        {21, channels, (outputs.height - 1) * stride + kernel.height,
         (outputs.width - 1) * stride + kernel.width},
        {pointwise               ? 256
         : pixels < 8 || integer ? 32
                                 : 16,
         channels, kernel.height, kernel.width},
        /*harsh=*/true};
  };
  std::map<std::string, ConvCase> cases = {
      {"winograd2", cell({2, 2}, {3, 3}, 1, 2048)},
      {"winograd4", cell({4, 4}, {3, 3}, 1, 2048)},
      {"winograd4x2", cell({4, 2}, {3, 3}, 1, 2048)},
      {"winograd2_stride2", cell({2, 2}, {3, 3}, 2, 2048)},
      {"winograd4_stride2", cell({4, 4}, {3, 3}, 2, 2048)},
      {"winograd5_stride2", cell({5, 5}, {3, 3}, 2, 2048)},
      {"strassen1", cell({1, 2}, {1, 1}, 1, 4096)},
      {"strassen2", cell({2, 2}, {1, 1}, 1, 8192)}};
  if (integer) {
    cases.insert({{"winograd3_1x7_split", cell({1, 3}, {1, 7}, 1, 64)},
                  {"winograd3_7x1_split", cell({3, 1}, {7, 1}, 1, 64)}});
    return cases;
  }
  cases.insert({{"winograd5", cell({5, 5}, {3, 3}, 1, 896)},
                {"winograd6", cell({6, 6}, {3, 3}, 1, 152)},
                {"winograd7_stride2", cell({7, 7}, {3, 3}, 2, 208)},
                {"winograd2_5x5", cell({2, 2}, {5, 5}, 1, 2048)},
                {"winograd4_5x5", cell({4, 4}, {5, 5}, 1, 56)},
                {"winograd3_1x7", cell({1, 3}, {1, 7}, 1, 2048)},
                {"winograd3_7x1", cell({3, 1}, {7, 1}, 1, 2048)}});
  return cases;
}

int RandomCaseCount() {
  return std::getenv("STRIDER_TEST_EMULATED") != nullptr ? 200 : 2000;
}

}  // namespace strider::test
