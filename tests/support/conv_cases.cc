#include "strider/tests/support/conv_cases.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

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
  switch (random.Int(0, 8)) {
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
    case 5:
      return {1, many() + 30, random.OneOf<int64_t>({1, 1, 2, 3})};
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

// Fills in the shapes, with sides of up to `side` or as large as are quick.
ConvolutionCase Sized(Random& random, ConvolutionOptions options,
                      const Channels& channels, std::vector<int64_t> kernel,
                      int64_t side) {
  options.groups = channels.groups;
  const int64_t inputs = channels.groups * channels.inputs;
  std::vector<int64_t> weights = {channels.groups * channels.outputs,
                                  channels.inputs};
  if (options.transposed) weights = {inputs, channels.outputs};
  weights.insert(weights.end(), kernel.begin(), kernel.end());
  std::vector<int64_t> input = {random.OneOf<int64_t>({1, 1, 2, 3}), inputs};
  input.resize(weights.size(), 1);
  ConvolutionCase result = {options, Shape(input), Shape(weights)};
  for (;; side = side * 3 / 4 + 1) {
    for (int i = 2; i < result.input.rank(); ++i) {
      // The least that leaves an output.
      const ConvAxis& axis = options.axes[i - 2];
      const int64_t reach = axis.dilation * (weights[i] - 1);
      const int64_t pads = axis.pad_before + axis.pad_after;
      const int64_t least = options.transposed
                                ? (pads - reach + axis.stride - 1) / axis.stride
                                : reach - pads;
      result.input[i] = std::max<int64_t>(least, 0) + random.Int(1, side);
    }
    const Shape met = options.transposed ? result.input : result.OutputShape();
    const int64_t products =
        met.num_elements() / met[1] * result.weights.num_elements();
    if (side <= 4 || (products <= 1'000'000 &&
                      result.OutputShape().num_elements() <= 40'000))
      return result;
  }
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

ConvolutionCase ConvolutionCase::Draw(Random& random) {
  ConvolutionOptions options = {.transposed = !random.OneIn(3)};
  const int64_t rank =
      options.transposed ? random.Int(1, 3) : random.OneOf({1, 3, 3});
  Channels channels = DrawChannels(random);
  if (random.OneIn(5)) channels = {1, random.Int(1, 20), 16 * random.Int(1, 3)};
  std::vector<int64_t> kernel;
  const bool tidy = options.transposed && random.OneIn(3);
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t most = rank == 1 ? 9 : rank == 2 ? 4 : 3;
    ConvAxis axis = {.stride = options.transposed || random.OneIn(3)
                                   ? random.Int(1, most)
                                   : 1};
    kernel.push_back(random.Int(1, rank == 3 ? 3 : 2 * most));
    if (tidy) {
      // As networks have them: the output is the input times the stride.
      kernel.back() = axis.stride * random.Int(1, rank == 3 ? 1 : 2);
      axis.pad_before = (kernel.back() - axis.stride) / 2;
      axis.pad_after = kernel.back() - axis.stride - axis.pad_before;
    } else {
      if (random.OneIn(4)) axis.dilation = random.Int(2, 4);
      const int64_t least = options.transposed ? -3 : 0;
      if (!random.OneIn(3)) axis.pad_before = random.Int(least, most);
      if (!random.OneIn(3)) axis.pad_after = random.Int(least, most);
    }
    options.axes.push_back(axis);
  }
  if (random.OneIn(2)) options.algorithm = ConvAlgorithm::kDirect;
  return Sized(random, options, channels, kernel, rank == 1 ? 200 : 24);
}

ConvolutionCase ConvolutionCase::DrawForScheme(Random& random) {
  const bool pointwise = random.OneIn(4);
  ConvolutionOptions options = {.transposed = random.OneIn(2),
                                .algorithm = pointwise
                                                 ? ConvAlgorithm::kStrassen
                                                 : ConvAlgorithm::kWinograd};
  Channels channels = DrawChannels(random);
  if (pointwise) {
    channels = {1, 2 * random.Int(1, 40), 2 * random.Int(1, 20)};
  } else if (random.OneIn(2)) {
    channels = {random.Int(1, 2), 16 * random.Int(1, 2), 8 * random.Int(1, 4)};
  }
  const int64_t rank = options.transposed ? random.Int(2, 3) : 3;
  const int64_t halving = pointwise ? 1 : random.Int(1, 2);
  std::vector<int64_t> kernel;
  for (int64_t i = 0; i < rank; ++i) {
    const bool depth = i == rank - 3;
    const int64_t taps = pointwise ? 1 : depth ? random.Int(1, 3) : 3;
    const int64_t least = options.transposed ? -2 : 0;
    ConvAxis axis = {
        .stride = options.transposed || depth ? random.Int(1, 2) : halving,
        .pad_before = random.Int(least, 4),
        .pad_after = random.Int(least, 4)};
    if (axis.stride == 1 && halving == 1) axis.dilation = random.Int(1, 2);
    kernel.push_back(options.transposed ? taps * axis.stride : taps);
    options.axes.push_back(axis);
  }
  return Sized(random, options, channels, kernel, 20);
}

ConvolutionCase ConvolutionCase::DrawOnSmallMap(Random& random) {
  const bool grouped = random.OneIn(3);
  for (;;) {
    const Channels channels = DrawChannels(random);
    if (grouped != (channels.groups > 1)) continue;
    // Those of one group along the long axes, in one phase.
    int64_t travel = channels.inputs * channels.outputs;
    const int64_t inputs = channels.groups * channels.inputs;
    ConvolutionOptions options = {.groups = channels.groups,
                                  .transposed = !random.OneIn(3)};
    std::vector<int64_t> input = {random.Int(1, 2), inputs};
    std::vector<int64_t> weights = {channels.groups * channels.outputs,
                                    channels.inputs};
    if (options.transposed) weights = {inputs, channels.outputs};
    const int64_t rank = random.Int(1, 3);
    for (int64_t i = 0; i < rank; ++i) {
      const bool is_long = i == rank - 1 ? !random.OneIn(4) : random.OneIn(2);
      ConvAxis axis = {.stride = random.OneOf({1, 1, 2, 3}),
                       .dilation = random.OneOf({1, 1, 1, 2, 5})};
      input.push_back(random.Int(1, is_long ? 3 : 14));
      weights.push_back(is_long
                            ? random.Int(4, rank == 1 ? random.OneOf({40, 1000})
                                                      : 200 / (rank * rank))
                            : random.Int(1, 3));
      const int64_t steps = weights.back() / axis.stride;
      if (is_long) travel *= steps * steps;
      const int64_t reach = axis.dilation * (weights.back() - 1);
      const int64_t pad = options.transposed ? 0 : reach;
      axis.pad_before = pad + random.Int(options.transposed ? -4 : 0, 1);
      axis.pad_after = pad + random.Int(-std::min<int64_t>(reach, 4), 0);
      options.axes.push_back(axis);
    }
    const auto output =
        reference::OutputShape(options, Shape(input), Shape(weights));
    if (!output.ok()) continue;
    // The reference steps along each axis of the kernel for each output.
    const int64_t steps =
        output->num_elements() *
        std::accumulate(weights.begin() + 2, weights.end(), channels.inputs);
    if (travel >= (grouped ? 1 << 24 : 1 << 19) && travel <= 1 << 26 &&
        steps <= 2'000'000 && Shape(weights).num_elements() <= 60'000)
      return {options, Shape(input), Shape(weights)};
  }
}

std::vector<ConvolutionCase> ConvolutionCase::Notable() {
  const ConvAxis same = {.pad_before = 1, .pad_after = 1};
  const ConvAxis twice = {.stride = 2};
  const ConvAxis smooth = {.stride = 2, .pad_before = 1, .pad_after = 1};
  const ConvAxis vocoder = {.stride = 8, .pad_before = 4, .pad_after = 4};
  const ConvAxis far = {.stride = 3, .dilation = 1 << 30, .pad_after = 1 << 30};
  return {
      {{{twice, twice}, 1, true}, {2, 64, 13, 30}, {64, 32, 2, 2}},
      {{{twice, twice}, 1, true}, {1, 24, 40, 100}, {24, 24, 2, 2}},
      {{{twice, twice}, 1, true}, {1, 24, 100, 90}, {24, 1, 2, 2}},
      {{{smooth, smooth}, 1, true}, {1, 16, 20, 26}, {16, 40, 4, 4}},
      {{{smooth, smooth}, 1, true}, {1, 16, 50, 60}, {16, 3, 4, 4}},
      {{{smooth, smooth}, 32, true}, {1, 32, 20, 26}, {32, 1, 4, 4}},
      {{{same, same}, 32, true}, {1, 32, 20, 26}, {32, 1, 3, 3}},
      {{{{}, {}}, 9, true}, {1, 9, 2, 1}, {9, 1, 70, 70}},
      {{{vocoder}, 1, true}, {1, 32, 150}, {32, 48, 16}},
      {{{twice, twice, twice}, 1, true}, {1, 32, 3, 9, 24}, {32, 16, 2, 2, 2}},
      {{{same, same, same}}, {1, 1, 8, 24, 48}, {16, 1, 3, 3, 3}},
      {{{same, same, same}}, {2, 16, 3, 24, 24}, {16, 16, 3, 3, 3}},
      {{{{}, {}, {}}}, {2, 16, 5, 6, 7}, {3, 16, 1, 1, 1}},
      {{{same}}, {2, 40, 1001}, {64, 40, 3}},
      {{{smooth}}, {1, 192, 300}, {192, 192, 3}},
      {{{same}, 32}, {1, 32, 5000}, {32, 1, 3}},
      {{{smooth}, 16}, {2, 16, 2501}, {16, 1, 7}},
      {{{{.dilation = 3, .pad_before = 9}}, 16}, {1, 16, 2000}, {16, 1, 5}},
      // More phases than a tile has channels, most of them only the bias.
      {{{{.stride = 200}, {.stride = 100}}, 1, true},
       {1, 2, 2, 2},
       {2, 2, 90, 1}},
      {{{far}, 1, true}, {1, 4, 5}, {4, 4, 2}},
      // The sum is as long as Winograd takes.
      {{{same, same, same}, 1, false, ConvAlgorithm::kWinograd},
       {1, 672, 2, 8, 8},
       {4, 672, 3, 3, 3}}};
}

Shape ConvolutionCase::OutputShape() const {
  return reference::OutputShape(options, input, weights).value();
}

std::string ConvolutionCase::ToString() const {
  std::string text =
      absl::StrFormat("input %s, %sweights %s, groups %d", input.ToString(),
                      options.transposed ? "transposed " : "",
                      weights.ToString(), options.groups);
  for (const ConvAxis& axis : options.axes) {
    absl::StrAppendFormat(&text, "; stride %d, dilation %d, pads %d and %d",
                          axis.stride, axis.dilation, axis.pad_before,
                          axis.pad_after);
  }
  return text;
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
  for (const int64_t width : {1, 3, 5, 7, 14}) {
    for (const int64_t channels : {16, 75, 128}) {
      for (const auto& [stride, dilation] :
           {Size2d{1, 1}, Size2d{2, 1}, Size2d{1, 2}, Size2d{3, 9}}) {
        cases.push_back({{.stride = {stride, stride},
                          .padding = Padding::Same(),
                          .dilation = {dilation, dilation},
                          .groups = channels},
                         {1, channels, 11, 53},
                         {channels, 1, 3, width}});
      }
    }
  }
  // Rows so wide and so many that they pass through a ring several times.
  for (const int64_t height : {2, 3, 4, 7}) {
    for (const int64_t stride : {1, 2, 3}) {
      cases.push_back({{.stride = {stride, 2},
                        .padding = {stride, 1, 2, height / 2},
                        .groups = 100},
                       {2, 100, 47, height % 2 == 0 ? 25 : 60},
                       {100, 1, height, 3}});
    }
  }
  // Filters of one row, at odd and even strides, after odd and even padding.
  for (const int64_t width : {3, 4, 5, 7, 9, 13, 16}) {
    for (const int64_t stride : {1, 2, 3, 4}) {
      const int64_t channels = (width + stride) % 3 == 0 ? 11 : 75;
      cases.push_back({{.stride = {1, stride},
                        .padding = {stride % 2, 1, width / 2, stride},
                        .groups = channels},
                       {2, channels, 2, 50 + width / 3},
                       {channels, 1, 1, width}});
    }
  }
  return cases;
}

std::vector<ConvCase> WideConvCases() {
  const ConvOptions same = {.padding = Padding::Same()};
  const ConvOptions strided = {.stride = {2, 2}, .padding = Padding::Same()};
  return {{{}, {2, 96, 7, 9}, {272, 96, 1, 1}},
          {{}, {1, 131, 9, 11}, {77, 131, 1, 1}},
          {{}, {1, 1610, 10, 13}, {64, 1610, 1, 1}},
          {{}, {70, 200, 1, 1}, {50, 200, 1, 1}},
          {strided, {2, 128, 13, 27}, {64, 128, 1, 1}},
          {strided, {1, 3, 31, 64}, {64, 3, 7, 7}},
          {strided, {1, 33, 9, 59}, {96, 33, 2, 4}},
          {same, {2, 64, 7, 7}, {80, 64, 4, 4}},
          {same, {1, 48, 90, 1}, {64, 48, 4, 5}},
          {{.padding = Padding::Same(), .dilation = {3, 2}, .groups = 2},
           {1, 130, 8, 30},
           {128, 65, 2, 2}}};
}

std::map<std::string, ConvCase> SchemeConvCases(bool integer) {
  // One cell an image, and enough images to outweigh reading the weights.
  const auto cell = [&](Size2d outputs, Size2d kernel, int64_t stride,
                        int64_t channels) {
    const bool pointwise = kernel == Size2d{1, 1};
    if (integer) channels = pointwise ? 1024 : 64;
    const int64_t pixels = outputs.height * outputs.width;
    return ConvCase{
        {.stride = {kernel.height > 1 ? stride : 1, stride},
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
                {"winograd6_1x3", cell({1, 6}, {1, 3}, 1, 2048)},
                {"winograd7_1x3_stride2", cell({1, 7}, {1, 3}, 2, 2048)},
                {"winograd3_1x7", cell({1, 3}, {1, 7}, 1, 2048)},
                {"winograd3_7x1", cell({3, 1}, {7, 1}, 1, 2048)}});
  return cases;
}

int RandomCaseCount() {
  return std::getenv("STRIDER_TEST_EMULATED") != nullptr ? 200 : 2000;
}

}  // namespace strider::test
