#include <algorithm>
#include <limits>

#include "strider/core/arithmetic.h"
#include "strider/ops/cpu/direct/conv.h"
#include "strider/ops/cpu/tensor_maps.h"

namespace strider::internal {
namespace {

// The output rows of one task, which share most of their input.
constexpr int64_t kMaxBandRows = 8;

// A row is cut for threads into strips of at least about this many pixels.
constexpr int64_t kMinStripPixels = 64;

// The products of a few microseconds, which is what it costs to share work.
constexpr int64_t kMinTaskProducts = int64_t{1} << 17;

constexpr int64_t kMaxKernelRows = 64;

// Of a stride or a dilation, so that no offset overflows.
constexpr int64_t kMaxStep = 4096;

int64_t PhasesOf(const FilterAxis& x) {
  return PhasesOfRow(x.kernel, x.stride, x.dilation);
}

class SlidingConv {
 public:
  SlidingConv(const ConvArgs& args, const PackedFilter& packed)
      : args_(args),
        packed_(packed),
        input_(args.input, args.pitches.input),
        output_(args.output, args.pitches.output),
        phases_(PhasesOf(args.filter.x)) {
    const FilterAxis& y = args.filter.y;
    for (int64_t r = 0; r < y.kernel; ++r)
      offsets_[r] = static_cast<int32_t>(r * y.dilation * input_.row_step);
  }

  // The rows are `spacing` apart, and `strip` counts the pixels of the phase.
  void Run(int64_t image, int64_t first_row, int64_t spacing, int64_t count,
           int64_t phase, Range strip) const {
    const FilterAxis& y = args_.filter.y;
    const FilterAxis& x = args_.filter.x;
    const PanelLayout& layout = packed_.layout;
    const int64_t left = phase - x.pad_before;
    const int64_t first_input = (left % phases_ + phases_) % phases_;
    const int64_t columns =
        Inside(first_input, phases_, input_.width, input_.width).size;
    const auto* start = static_cast<const std::byte*>(args_.input.raw_data()) +
                        image * input_.batch_step +
                        (columns > 0 ? first_input : 0) * input_.column_step;
    SlidingRow rows[kMaxBandRows];
    for (int64_t r = 0; r < count; ++r) {
      const int64_t row = first_row + r * spacing;
      const int64_t top = row * y.stride - y.pad_before;
      const Range taps = Inside(top, y.dilation, y.kernel, input_.height);
      rows[r] = {
          start + (taps.size > 0 ? top + taps.begin * y.dilation : 0) *
                      input_.row_step,
          offsets_, taps.size,
          packed_.weights.data() + taps.begin * x.kernel * layout.slice_bytes,
          args_.DestinationAt(
              image * output_.batch_step + row * output_.row_step +
              (phase + strip.begin * phases_) * output_.column_step)};
      rows[r].destination.step = phases_ * output_.column_step;
    }
    const int64_t dilation = x.dilation / phases_;
    SlidingKernelFor(*layout.lanewise, x.kernel, x.stride, dilation)(
        {.rows = rows,
         .row_count = count,
         .columns = columns,
         .column_step = phases_ * input_.column_step,
         .first_column =
             (left - first_input) / phases_ + strip.begin * x.stride,
         .pixels = strip.size,
         .taps = x.kernel,
         .stride = x.stride,
         .dilation = dilation,
         .channels = output_.channels,
         .vector_step = layout.slice_bytes,
         .vector_weights = args_.filter.taps() * layout.slice_bytes,
         .epilogue = args_.epilogue});
  }

 private:
  const ConvArgs& args_;
  const PackedFilter& packed_;
  const Volume input_;
  const Volume output_;
  const int64_t phases_;
  int32_t offsets_[kMaxKernelRows];
};

}  // namespace

bool CanSlide(const ConvArgs& args, const PackedFilter& packed) {
  const PanelLayout& layout = packed.layout;
  const ConvFilter& filter = args.filter;
  return layout.slides() && !layout.interleaves() && !layout.spreads &&
         args.input.shape().rank() == 4 && filter.taps() > 1 &&
         filter.writes_whole_output() && filter.x.pad_before >= 0 &&
         args.input.layout() == Layout::kChannelsLast &&
         args.output.layout() == Layout::kChannelsLast &&
         filter.y.kernel <= kMaxKernelRows &&
         std::max({filter.x.stride, filter.x.dilation, filter.y.dilation}) <=
             kMaxStep &&
         Volume(args.input, args.pitches.input).row_step <=
             std::numeric_limits<int32_t>::max() / filter.y.span();
}

absl::Status RunSlidingConv(Context& context, const ConvArgs& args,
                            const PackedFilter& packed) {
  const Shape& output = args.output.shape();
  const FilterAxis& y = args.filter.y;
  const int64_t height = output[2];
  const int64_t phases = PhasesOf(args.filter.x);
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
                      CeilDiv(output[3], kMinStripPixels * phases));
  }
  const int64_t bands = stacks * spacing;
  const SlidingConv conv(args, packed);
  return context.ParallelFor(
      {.name = "conv2d rows", .tasks = output[0] * bands * strips},
      [&](int64_t index, std::byte* /*scratch*/) {
        const int64_t task = index / strips;
        const int64_t first = task % bands / stacks;
        const Range band =
            Split{CeilDiv(height - first, spacing), stacks}[task % stacks];
        if (band.size == 0) return;
        for (int64_t phase = 0; phase < std::min(phases, output[3]); ++phase) {
          const Range strip =
              Split{CeilDiv(output[3] - phase, phases), strips}[index % strips];
          conv.Run(task / bands, first + band.begin * spacing, spacing,
                   band.size, phase, strip);
        }
      });
}

}  // namespace strider::internal
