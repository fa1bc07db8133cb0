// Bytes choose the options and shapes of a float or int8 convolution. It must
// be refused exactly if they are wrong, and otherwise agree with the reference.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>

#include "strider/core/status_macros.h"
#include "strider/ops/conv2d.h"
#include "strider/quant/quantized_conv2d.h"
#include "strider/reference/conv.h"
#include "strider/reference/quantized_conv.h"
#include "strider/tests/fuzz/target.h"

namespace strider::fuzz {
namespace {

// Larger convolutions are checked and prepared, but not run.
constexpr int64_t kMostElements = 1 << 14;
constexpr int64_t kMostProducts = 1 << 18;

// Each choice takes a byte, and 0 once there are none.
class Choices {
 public:
  explicit Choices(const std::string& bytes) : bytes_(bytes) {}

  int64_t Below(int64_t end) {
    return next_ < bytes_.size() ? static_cast<uint8_t>(bytes_[next_++]) % end
                                 : 0;
  }
  // From 1, and mostly `usual` or less.
  int64_t Count(int64_t usual, int64_t most) {
    const int64_t byte = Below(256);
    return 1 + byte % (byte < 176 ? usual : most);
  }
  int64_t OrEdge(int64_t usual) {
    const auto byte = static_cast<size_t>(Below(256));
    return byte < std::size(kEdges) && Below(2) == 1 ? kEdges[byte] : usual;
  }

 private:
  const std::string& bytes_;
  size_t next_ = 0;
};

struct Case {
  test::ConvCase shapes;
  bool int8;
  Isa isa;
  uint64_t seed;  // Of the data, the layouts and what is fused.
};

Case Choose(Choices choose) {
  const int64_t groups = choose.Count(1, 40);
  const int64_t height = choose.Count(3, 8);
  const Shape weights = {groups * choose.Count(4, 80), choose.Count(4, 80),
                         height,
                         choose.Below(4) > 0 ? height : choose.Count(3, 8)};
  const auto steps = [&] {
    const int64_t down = choose.Count(1, 4);
    const int64_t across = choose.Below(4) > 0 ? down : choose.Count(1, 9);
    return Size2d{choose.OrEdge(down), choose.OrEdge(across)};
  };
  const bool same = choose.Below(4) == 0;
  const auto pad = [&] { return choose.OrEdge(same ? 0 : choose.Below(4)); };
  const ConvOptions options = {
      .stride = steps(),
      .padding = {pad(), pad(), pad(), pad(), same},
      .dilation = steps(),
      .groups = choose.OrEdge(groups),
      .algorithm = static_cast<ConvAlgorithm>(choose.Below(4))};
  const Shape input = {
      choose.OrEdge(choose.Count(1, 5)), choose.OrEdge(groups * weights[1]),
      choose.OrEdge(choose.Count(12, 64)), choose.OrEdge(choose.Count(12, 64))};
  return {{options, input, weights},
          choose.Below(2) == 1,
          SupportedIsas()[choose.Below(std::ssize(SupportedIsas()))],
          static_cast<uint64_t>(choose.Below(256))};
}

// The output's shape, if the convolution is one that the docs allow.
std::optional<Shape> AllowedOutput(const test::ConvCase& shapes) {
  const auto within = [](int64_t least, std::initializer_list<int64_t> values) {
    return std::min(values) >= least && std::max(values) < int64_t{1} << 31;
  };
  const ConvOptions& o = shapes.options;
  const Padding& pad = o.padding;
  if (!within(1, {o.stride.height, o.stride.width, o.dilation.height,
                  o.dilation.width, o.groups}) ||
      !within(0, {pad.top, pad.bottom, pad.left, pad.right}) ||
      !within(1, {o.dilation.height * (shapes.weights[2] - 1) + 1,
                  o.dilation.width * (shapes.weights[3] - 1) + 1}) ||
      (pad.same && pad != Padding::Same()) ||
      !shapes.input.ByteSize(DType::kFloat32).ok() || shapes.input[2] == 0 ||
      shapes.input[3] == 0) {
    return std::nullopt;
  }
  const absl::StatusOr<Shape> output =
      reference::OutputShape(o, shapes.input, shapes.weights);
  if (!output.ok() || !output->ByteSize(DType::kFloat32).ok()) {
    return std::nullopt;
  }
  return *output;
}

Context& ContextFor(Isa isa) {
  static std::map<Isa, Context> contexts;
  if (!contexts.contains(isa)) {
    contexts.emplace(isa, Context::Create({.threads = 1, .isa = isa}).value());
  }
  return contexts.at(isa);
}

// Positive, so that no sum cancels and the relative bounds hold for any size.
Tensor Floats(test::Random& random, const Shape& shape, Layout layout) {
  Tensor tensor = random.Floats(shape, 1, layout);
  for (float& value : tensor.elements<float>()) value = 0.25F + std::abs(value);
  return tensor;
}

Tensor Bytes(test::Random& random, DType dtype, const Shape& shape,
             Layout layout) {
  Tensor tensor = Tensor::Allocate(dtype, shape, layout).value();
  const int64_t most = random.OneOf<int64_t>({63, 127, 255, 255});
  std::generate_n(static_cast<uint8_t*>(tensor.view().raw_data()),
                  shape.num_elements(), [&] { return random.Int(0, most); });
  return tensor;
}

// Checks all but the result, for which `run(output shape)` is called.
template <typename Conv, typename Run>
Verdict Check(const Case& chosen, const absl::StatusOr<Conv>& conv, Run run) {
  const test::ConvCase& shapes = chosen.shapes;
  const std::optional<Shape> allowed = AllowedOutput(shapes);
  const absl::StatusOr<Shape> output =
      conv.ok() ? conv->OutputShape(shapes.input) : conv.status();
  if (output.ok() && allowed != *output) {
    return Broken("the output is ", output->ToString());
  }
  const absl::Status prepared =
      output.ok() ? conv->Prepare(ContextFor(chosen.isa), shapes.input)
                  : output.status();
  if (!prepared.ok()) {
    const bool demands_scheme =
        shapes.options.algorithm == ConvAlgorithm::kWinograd ||
        shapes.options.algorithm == ConvAlgorithm::kStrassen;
    if (!allowed || demands_scheme) return Refused(prepared);
    return Broken("wrongly refused: ", prepared.ToString());
  }
  const int64_t outputs = output->num_elements();
  const int64_t depth = shapes.weights.num_elements() / shapes.weights[0];
  if (std::max(shapes.input.num_elements(), outputs) <= kMostElements &&
      outputs * depth <= kMostProducts) {
    STRIDER_RETURN_IF_ERROR(run(*output));
  }
  return Outcome::kAccepted;
}

Verdict CheckFloat(const Case& chosen, test::Random& random) {
  const test::ConvCase& shapes = chosen.shapes;
  const Tensor weights = Floats(random, shapes.weights, random.AnyLayout());
  const Tensor bias = Floats(random, {shapes.weights[0]}, Layout::kContiguous);
  const auto conv = Conv2d::Create(shapes.options, weights, bias);
  return Check(chosen, conv, [&](const Shape& shape) -> absl::Status {
    const Tensor input = Floats(random, shapes.input, random.AnyLayout());
    const Tensor term = Floats(random, shape, random.AnyLayout());
    Tensor output = Floats(random, shape, term.layout());
    for (float& value : output.elements<float>()) value = NAN;
    PostOps post;
    if (random.OneIn(2)) post.residual = term.view();
    STRIDER_RETURN_IF_ERROR(
        conv->Run(ContextFor(chosen.isa), input, output, post));
    STRIDER_ASSIGN_OR_RETURN(
        const reference::Comparison result,
        reference::Compare(reference::Conv{shapes.options, input, weights,
                                           bias.view(), post.residual},
                           output));
    return result.ok() ? absl::OkStatus() : Broken(result.ToString());
  });
}

Verdict CheckInt8(const Case& chosen, test::Random& random) {
  const test::ConvCase& shapes = chosen.shapes;
  const auto zero_point = [&](int least) {
    return static_cast<int32_t>(least + random.Int(0, 255));
  };
  const Tensor weights =
      Bytes(random, DType::kInt8, shapes.weights, random.AnyLayout());
  const Quantization scales =
      Quantization::PerTensor({0.01F, random.OneIn(4) ? zero_point(-128) : 0});
  const Tensor bias = random.Floats({shapes.weights[0]});
  const auto conv =
      QuantizedConv2d::Create(shapes.options, weights, scales, bias);
  return Check(chosen, conv, [&](const Shape& shape) -> absl::Status {
    const Tensor input =
        Bytes(random, DType::kUInt8, shapes.input, random.AnyLayout());
    Tensor output = Bytes(random, DType::kInt8, shape, random.AnyLayout());
    // Spreads the outputs over their range, where a wrong sum shows.
    const double depth = 1.0 * shapes.weights.num_elements() / shape[1];
    const reference::QuantizedConv expected = {
        .options = shapes.options,
        .input = input,
        .input_params = {0.02F, zero_point(0)},
        .weights = weights,
        .quantization = scales,
        .bias = bias.view(),
        .output_params = {static_cast<float>(0.02 * std::pow(depth, 0.75)), 0},
        .relu = random.OneIn(4)};
    STRIDER_RETURN_IF_ERROR(
        conv->Run(ContextFor(chosen.isa), {input, expected.input_params},
                  {output, expected.output_params}, {.relu = expected.relu}));
    STRIDER_ASSIGN_OR_RETURN(const reference::Mismatches result,
                             reference::Compare(expected, output));
    return result.ok() ? absl::OkStatus() : Broken(result.ToString());
  });
}

Verdict CheckConvolution(const std::string& bytes) {
  const Case chosen = Choose(Choices(bytes));
  if (chosen.shapes.weights.num_elements() > kMostElements) {
    return Outcome::kRefused;
  }
  test::Random random(chosen.seed);
  const Verdict verdict =
      chosen.int8 ? CheckInt8(chosen, random) : CheckFloat(chosen, random);
  if (verdict.ok()) return *verdict;
  return Broken(chosen.int8 ? "int8" : "float", " on ", IsaName(chosen.isa),
                ", algorithm ",
                static_cast<int>(chosen.shapes.options.algorithm), ", ",
                chosen.shapes.ToString(), ": ", verdict.status().message());
}

std::vector<std::string> ConvolutionSeeds() {
  test::Random random(0);
  std::vector<std::string> seeds(200, std::string(64, 0));
  for (std::string& seed : seeds) {
    for (char& byte : seed) byte = static_cast<char>(random.Int(0, 255));
  }
  return seeds;
}

}  // namespace

const Target kConvolution = {"convolution", CheckConvolution, ConvolutionSeeds};

}  // namespace strider::fuzz
