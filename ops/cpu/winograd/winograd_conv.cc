#include "strider/ops/cpu/winograd/winograd_conv.h"

#include <algorithm>
#include <limits>

#include "strider/core/arithmetic.h"
#include "strider/core/cpu.h"
#include "strider/core/simd/dispatch.h"
#include "strider/ops/cpu/range.h"
#include "strider/ops/cpu/winograd/square_grid.h"
#include "strider/ops/cpu/winograd/transform_kernels.h"

namespace strider::internal {
namespace {

constexpr int64_t kLineFloats = Buffer::kAlignment / sizeof(float);

// A task's squares: enough to repay reading the weights, which are larger than
// direct convolution's, if the scratch limit allows.
constexpr int64_t kMinSquares = 24;
constexpr int64_t kMaxSquares = 64;
constexpr int64_t kMaxPointBytes = int64_t{4} << 20;

// Products are transformed back once they have this many channels.
constexpr int64_t kBlockChannels = 32;

constexpr float kNoBias[kMaxPanelVectors * kMaxLanes] = {};
constexpr FloatEpilogueArgs kPlainProduct = {
    kNoBias, -std::numeric_limits<float>::infinity(),
    std::numeric_limits<float>::infinity(), false, false};

// An odd number of cache lines, so that strided accesses use every set.
int64_t Spread(int64_t floats) {
  return (CeilDiv(floats, kLineFloats) | 1) * kLineFloats;
}

// Floats in scratch, as [point][square][channel].
struct PointArray {
  PointArray(int64_t squares, int64_t channels)
      : square_stride(Spread(channels)),
        point_stride(Spread(squares * square_stride)) {}

  int64_t square_stride;
  int64_t point_stride;
};

// A task has some squares and either some groups or some panels of one group.
struct Splits {
  int64_t tasks() const {
    return squares.parts * groups.parts * group_panels.parts;
  }

  Split squares;
  Split groups;
  Split group_panels;
};

Splits SplitWork(const ConvArgs& args, int64_t squares, int64_t points,
                 int threads) {
  const ConvFilter& filter = args.filter;
  Splits splits = {
      {squares}, {filter.groups}, {args.packed.layout.panels_per_slice}};
  splits.groups.parts =
      CeilDiv(filter.groups, CeilDiv(kBlockChannels, filter.group_inputs));
  const int64_t square_bytes =
      points * Spread(splits.groups.max_size() * filter.group_inputs) *
      int64_t{sizeof(float)};
  const int64_t most = std::min(
      std::clamp(L2CacheBytes() / 4 / square_bytes, kMinSquares, kMaxSquares),
      kMaxPointBytes / square_bytes);
  splits.squares.parts = CeilDiv(squares, most);
  // Halving the panels repeats the input's transform, so it comes last, and
  // only as far as is needed to occupy every thread.
  while (splits.tasks() % threads != 0 &&
         splits.tasks() < int64_t{8} * threads) {
    const bool many_squares = splits.squares.max_size() >= kMinSquares;
    if (!(splits.groups.Double() || (many_squares && splits.squares.Double()) ||
          splits.group_panels.Double()))
      break;
  }
  return splits;
}

class WinogradConv {
 public:
  WinogradConv(const ConvArgs& args, int side, const Transforms& transforms,
               int threads)
      : args_(args),
        filter_(args.filter),
        transforms_(transforms),
        points_(int64_t{side + 2} * (side + 2)),
        y_{args.output.shape()[2], side, filter_.y.dilation},
        x_{args.output.shape()[3], side, filter_.x.dilation},
        splits_(SplitWork(args,
                          args.output.shape()[0] * y_.squares() * x_.squares(),
                          points_, threads)),
        inputs_(splits_.squares.max_size(),
                splits_.groups.max_size() * filter_.group_inputs),
        products_(splits_.squares.max_size(), MaxBlockChannels()) {}

  int64_t tasks() const { return splits_.tasks(); }

  // Scratch holds the inputs' points, the products and the words' offsets.
  int64_t scratch_bytes() const {
    return (points_ * (inputs_.point_stride + products_.point_stride) +
            filter_.group_inputs) *
           kWordBytes;
  }

  void RunTask(int64_t task, std::byte* scratch) const {
    const Range group_panels =
        splits_.group_panels[task % splits_.group_panels.parts];
    task /= splits_.group_panels.parts;
    const Range groups = splits_.groups[task % splits_.groups.parts];
    const Range squares = splits_.squares[task / splits_.groups.parts];
    auto* inputs = reinterpret_cast<float*>(scratch);
    float* products = inputs + points_ * inputs_.point_stride;
    auto* words =
        reinterpret_cast<int32_t*>(products + points_ * products_.point_stride);
    for (int32_t i = 0; i < filter_.group_inputs; ++i)
      words[i] = i * int32_t{kWordBytes};

    Square outputs[kMaxSquares];
    int64_t rows[kMaxSquares];
    TransformInputs(squares, groups, inputs, outputs);
    for (int64_t s = 0; s < squares.size; ++s)
      rows[s] = s * inputs_.square_stride * kWordBytes;

    KernelArgs call = {.window_offsets = rows,
                       .pixels = squares.size,
                       .word_offsets = words,
                       .words = filter_.group_inputs,
                       .epilogue = &kPlainProduct};
    const Panel* panel =
        &args_.packed.layout.panels[groups.begin * splits_.group_panels.total +
                                    group_panels.begin];
    const Panel* const end = panel + groups.size * group_panels.size;
    while (panel != end) {
      Range block = {panel->first_channel, 0};
      for (; panel != end && block.size < kBlockChannels;
           block.size += (panel++)->channels) {
        Multiply(*panel,
                 inputs + (panel->slice - groups.begin) * filter_.group_inputs,
                 products + block.size, call);
      }
      TransformOutputs(products, block,
                       {outputs, static_cast<size_t>(squares.size)});
    }
  }

 private:
  int64_t MaxBlockChannels() const {
    const auto& panels = args_.packed.layout.panels;
    return kBlockChannels + std::max(panels.front().width, panels.back().width);
  }

  // Also says where each square's outputs are, but for their channels.
  void TransformInputs(Range squares, Range groups, float* points,
                       Square* outputs) const {
    const Placer input(args_.input, y_, x_, y_.side + 2);
    const ConstTensorView output_view = args_.output;
    const Placer output(output_view, y_, x_, y_.side);
    const int64_t across = x_.squares();
    const int64_t down = y_.squares();
    for (int64_t s = 0; s < squares.size; ++s) {
      const int64_t index = squares.begin + s;
      const int64_t image = index / across / down;
      const int64_t row = y_.FirstOutput(index / across % down);
      const int64_t column = x_.FirstOutput(index % across);
      outputs[s] = output.At(image, row, column);
      const Square square =
          WithChannels(input.At(image, row - filter_.y.pad_before,
                                column - filter_.x.pad_before),
                       {groups.begin * filter_.group_inputs,
                        groups.size * filter_.group_inputs});
      transforms_.input(args_.input.data<float>(), square,
                        points + s * inputs_.square_stride,
                        inputs_.point_stride);
    }
  }

  void Multiply(const Panel& panel, const float* inputs, float* products,
                KernelArgs& call) const {
    call.channels = panel.width;  // The next panel overwrites any excess.
    call.weights = args_.packed.weights.data() + panel.weight_offset;
    for (int64_t point = 0; point < points_; ++point) {
      call.input = reinterpret_cast<const std::byte*>(
          inputs + point * inputs_.point_stride);
      call.destination = {.output = reinterpret_cast<std::byte*>(
                              products + point * products_.point_stride),
                          .step = products_.square_stride * kWordBytes};
      panel.kernel(call);
      call.weights += call.words * panel.width * kWordBytes;
    }
  }

  void TransformOutputs(const float* products, Range channels,
                        absl::Span<const Square> squares) const {
    FloatEpilogueArgs epilogue =
        *static_cast<const FloatEpilogueArgs*>(args_.epilogue);
    epilogue.bias += channels.begin;
    for (const Square& square : squares) {
      transforms_.output(products, products_.point_stride,
                         WithChannels(square, channels), epilogue,
                         static_cast<const float*>(args_.residual),
                         args_.output.data<float>());
      products += products_.square_stride;
    }
  }

  const ConvArgs& args_;
  const ConvFilter& filter_;
  const Transforms& transforms_;
  const int64_t points_;
  const SquareAxis y_;
  const SquareAxis x_;
  const Splits splits_;
  const PointArray inputs_;
  const PointArray products_;
};

}  // namespace

absl::Status RunWinogradConv(Context& context, const ConvArgs& args, int side) {
  if (args.output.shape()[0] == 0) return absl::OkStatus();
  const auto& kernels = KernelsFor<TransformKernels>(context.isa());
  const WinogradConv conv(args, side, side == 2 ? kernels.two : kernels.four,
                          context.threads());
  return context.ParallelFor(
      {.name = "conv2d squares",
       .tasks = conv.tasks(),
       .scratch_bytes = conv.scratch_bytes()},
      [&](int64_t task, std::byte* scratch) { conv.RunTask(task, scratch); });
}

}  // namespace strider::internal
