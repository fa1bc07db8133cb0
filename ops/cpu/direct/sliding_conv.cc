#include <algorithm>

#include "strider/core/arithmetic.h"
#include "strider/ops/cpu/direct/conv.h"

namespace strider::internal {
namespace {

// The output rows of one task, which share most of their input.
constexpr int64_t kMaxBandRows = 8;

// A row is cut for threads into strips of at least about this many pixels.
constexpr int64_t kMinStripPixels = 64;

// The products of a few microseconds, which is what it costs to share work.
constexpr int64_t kMinTaskProducts = int64_t{1} << 17;

// Every dilation-th output reads every dilation-th input, as if undilated, so
// a row has that many phases. `strip` counts the pixels of one.
SlidingRow PhaseOfRow(const ConvArgs& args, const PackedFilter& packed,
                      int64_t image, int64_t row, int64_t phase, Range strip) {
  const FilterAxis& y = args.filter.y;
  const FilterAxis& x = args.filter.x;
  const Shape& input = args.input.shape();
  const Shape& output = args.output.shape();
  const int64_t input_pixel = input[1] * SizeOf(args.input.dtype());
  const int64_t output_pixel = output[1] * SizeOf(args.output.dtype());
  const int64_t lanes = packed.layout.slice_inputs;

  const int64_t top = row * y.stride - y.pad_before;
  const Range taps = Inside(top, y.dilation, y.kernel, input[2]);
  const int64_t first_row =
      image * input[2] + (taps.size > 0 ? top + taps.begin * y.dilation : 0);
  const int64_t left = phase - x.pad_before;
  const int64_t first_input = (left % x.dilation + x.dilation) % x.dilation;
  const int64_t columns =
      Inside(first_input, x.dilation, input[3], input[3]).size;
  Destination to = args.DestinationAt(((image * output[2] + row) * output[3] +
                                       phase + strip.begin * x.dilation) *
                                      output_pixel);
  to.step = x.dilation * output_pixel;
  return {
      .input = static_cast<const std::byte*>(args.input.raw_data()) +
               (first_row * input[3] + (columns > 0 ? first_input : 0)) *
                   input_pixel,
      .kernel_rows = taps.size,
      .row_step = (taps.size > 1 ? y.dilation : 0) * input[3] * input_pixel,
      .columns = columns,
      .column_step = x.dilation * input_pixel,
      .first_column =
          (left - first_input) / x.dilation + strip.begin * x.stride,
      .flip = args.conversion.flip,
      .zero_point = args.conversion.zero_point,
      .weights = packed.weights.data<float>() + taps.begin * x.kernel * lanes,
      .vector_weights = args.filter.taps() * lanes,
      .channels = output[1],
      .pixels = strip.size,
      .destination = to,
      .epilogue = args.epilogue};
}

}  // namespace

bool CanSlide(const ConvArgs& args, const PackedFilter& packed) {
  const ConvFilter& filter = args.filter;
  return packed.layout.sliding != nullptr && args.input.shape().rank() == 4 &&
         filter.writes_whole_output() && filter.x.pad_before >= 0 &&
         args.input.layout() == Layout::kChannelsLast &&
         args.output.layout() == Layout::kChannelsLast;
}

absl::Status RunSlidingConv(Context& context, const ConvArgs& args,
                            const PackedFilter& packed) {
  const Shape& output = args.output.shape();
  const FilterAxis& y = args.filter.y;
  const int64_t height = output[2];
  const int64_t dilation = args.filter.x.dilation;
  // Under dilation, the rows that share input are that far apart.
  const int64_t spacing = y.stride == 1 ? std::min(y.dilation, height) : 1;
  int64_t stacks = CeilDiv(CeilDiv(height, spacing), kMaxBandRows);
  int64_t strips = 1;
  if (context.threads() > 1 &&
      output.num_elements() > kMinTaskProducts / args.filter.taps()) {
    // Spare tasks even out cores that start late or run slowly.
    const int64_t wanted =
        CeilDiv(int64_t{4} * context.threads(), output[0] * spacing);
    stacks = std::min(CeilDiv(height, spacing), std::max(stacks, wanted));
    // Too few rows, as in 1-D, are cut across as well.
    strips = std::min(CeilDiv(wanted, stacks),
                      CeilDiv(output[3], kMinStripPixels * dilation));
  }
  const int64_t bands = stacks * spacing;
  return context.ParallelFor(
      {.name = "conv2d rows", .tasks = output[0] * bands * strips},
      [&](int64_t index, std::byte* /*scratch*/) {
        const int64_t task = index / strips;
        const int64_t first = task % bands / stacks;
        const Range band =
            Split{CeilDiv(height - first, spacing), stacks}[task % stacks];
        if (band.size == 0) return;
        for (int64_t phase = 0; phase < std::min(dilation, output[3]);
             ++phase) {
          const Range strip = Split{CeilDiv(output[3] - phase, dilation),
                                    strips}[index % strips];
          SlidingRow rows[kMaxBandRows];
          for (int64_t r = 0; r < band.size; ++r)
            rows[r] =
                PhaseOfRow(args, packed, task / bands,
                           first + (band.begin + r) * spacing, phase, strip);
          packed.layout.sliding(rows, static_cast<int>(band.size));
        }
      });
}

}  // namespace strider::internal
