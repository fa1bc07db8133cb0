#include "strider/ops/xnnpack/driver.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "strider/core/arithmetic.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/core/transpose.h"

namespace strider::internal::xnnpack {
namespace {

constexpr int64_t kPieceBytes = 2 << 20;  // Input and output, for each thread.
constexpr int64_t kTaskBytes = 64 << 10;
constexpr int64_t kSmallestPage = 4096;
// XNNPACK keeps a pointer for each tap of each output pixel of one image, and
// older versions do not check the products of its 32-bit sizes.
constexpr int64_t kMaxCount = int64_t{1} << 30;

// One tensor of a job, as a row of items that can be convolved apart.
struct Items {
  Items(const ConstTensorView& view, bool by_pixel)
      : element(SizeOf(view.dtype())),
        channels(view.shape()[1]),
        height(by_pixel ? 1 : view.shape()[2]),
        width(by_pixel ? 1 : view.shape()[3]),
        planar(IsPlanar(view)) {}

  static bool IsPlanar(const ConstTensorView& view) {
    const Shape& shape = view.shape();
    return view.layout() == Layout::kContiguous && shape[1] > 1 &&
           shape[2] * shape[3] > 1;
  }

  int64_t pixels() const { return height * width; }
  int64_t bytes() const { return pixels() * channels * element; }  // Of one.

  int64_t element;
  int64_t channels;
  int64_t height;
  int64_t width;
  bool planar;
};

// An item is an image, or a pixel where no output depends on any other.
bool SplitsByPixel(const Job& job) {
  const ConvFilter& filter = job.filter;
  return filter.taps() == 1 && filter.y.stride == 1 && filter.x.stride == 1 &&
         !filter.y.padded() && !filter.x.padded() &&
         !Items::IsPlanar(job.input) && !Items::IsPlanar(job.output);
}

// No window reaches a later position of the input.
int64_t LastRead(const FilterAxis& axis, int64_t inputs, int64_t outputs) {
  return std::clamp<int64_t>(
      (outputs - 1) * axis.stride + axis.span() - 1 - axis.pad_before, 0,
      inputs - 1);
}

// How many bytes after `end` can be read without a fault: the rest of its page,
// unless the address has a tag, which Arm may check for every 16 bytes.
int64_t ReadableAfter(const std::byte* end) {
  const uint64_t address = reinterpret_cast<uintptr_t>(end);
  return address >> 56 != 0 ? 0
                            : static_cast<int64_t>(-address % kSmallestPage);
}

class Driver {
 public:
  Driver(const Job& job, Runtime& runtime)
      : job_(job),
        runtime_(runtime),
        in_(job.input, SplitsByPixel(job)),
        out_(job.output, SplitsByPixel(job)),
        count_(job.input.shape().num_elements() / in_.channels / in_.pixels()),
        input_(static_cast<const std::byte*>(job.input.raw_data())),
        output_(static_cast<std::byte*>(job.output.raw_data())) {}

  absl::Status Run(Operator& op) {
    const bool stage_input = !CanReadInPlace(count_);
    const bool stage_output = out_.planar || job_.epilogue;
    const int64_t piece = stage_input || stage_output ? PieceSize() : count_;
    const int64_t input_bytes =
        stage_input
            ? RoundUp(piece * in_.bytes() + kOverread, Buffer::kAlignment)
            : 0;
    const int64_t result_bytes =
        stage_output ? RoundUp(piece * out_.bytes(), Buffer::kAlignment) : 0;
    const int64_t plane_bytes = out_.planar && job_.epilogue ? result_bytes : 0;
    STRIDER_ASSIGN_OR_RETURN(
        std::byte* const staged,
        runtime_.Scratch(input_bytes + result_bytes + plane_bytes));
    std::byte* const results = staged + input_bytes;

    for (int64_t first = 0; first < count_; first += piece) {
      const int64_t count = std::min(piece, count_ - first);
      const std::byte* input = input_ + first * in_.bytes();
      if (!CanReadInPlace(first + count)) {
        Stage(input, count, staged);
        input = staged;
      }
      STRIDER_RETURN_IF_ERROR(
          op.Run({count, in_.height, in_.width, input,
                  stage_output ? results : output_ + first * out_.bytes()},
                 runtime_.pool()));
      if (stage_output) Finish(results, results + result_bytes, first, count);
    }
    return absl::OkStatus();
  }

 private:
  // Whether XNNPACK can take the items before `end` from the caller's memory.
  // It ignores what it reads past them, so that only has to be readable.
  bool CanReadInPlace(int64_t end) const {
    if (in_.planar || job_.flip_sign) return false;
    const int64_t pixels_read =
        LastRead(job_.filter.y, in_.height, out_.height) * in_.width +
        LastRead(job_.filter.x, in_.width, out_.width) + 1;
    const int64_t pixels_left = (count_ - end + 1) * in_.pixels() - pixels_read;
    return pixels_left * in_.channels * in_.element +
               ReadableAfter(input_ + count_ * in_.bytes()) >=
           kOverread;
  }

  // In items. The pieces are equal, so that none is too small for the threads.
  int64_t PieceSize() const {
    const int64_t most = std::max<int64_t>(
        1, kPieceBytes * runtime_.threads() / (in_.bytes() + out_.bytes()));
    return CeilDiv(count_, CeilDiv(count_, most));
  }

  // Calls `task(first, count)` for stretches of `size` things of `bytes` each.
  void ForStretches(int64_t size, int64_t bytes,
                    absl::FunctionRef<void(int64_t, int64_t)> task) {
    const int64_t stretch = RoundUp(CeilDiv(kTaskBytes, bytes), 64);
    runtime_.ParallelFor(CeilDiv(size, stretch), [&](int64_t index) {
      task(index * stretch, std::min(stretch, size - index * stretch));
    });
  }

  // Between the two layouts, for `count` items.
  void Rearrange(const Items& items, int64_t count, const std::byte* from,
                 std::byte* to, Layout to_layout) {
    const int64_t element = items.element;
    const int64_t channels = items.channels;
    const int64_t pixels = items.pixels();
    ForStretches(count * pixels, channels * element,
                 [&](int64_t at, int64_t left) {
                   while (left > 0) {
                     const int64_t pixel = at % pixels;
                     const int64_t run = std::min(left, pixels - pixel);
                     const int64_t interleaved = at * channels * element;
                     const int64_t planar =
                         at / pixels * items.bytes() + pixel * element;
                     if (to_layout == Layout::kChannelsLast) {
                       Transpose(element, channels, run, from + planar, pixels,
                                 to + interleaved, channels);
                     } else {
                       Transpose(element, run, channels, from + interleaved,
                                 channels, to + planar, pixels);
                     }
                     at += run;
                     left -= run;
                   }
                 });
  }

  void Stage(const std::byte* input, int64_t count, std::byte* staged) {
    const int64_t bytes = count * in_.bytes();
    std::memset(staged + bytes, 0, kOverread);
    if (in_.planar) {
      Rearrange(in_, count, input, staged, Layout::kChannelsLast);
      if (!job_.flip_sign) return;
      input = staged;
    }
    ForStretches(bytes, 1, [&](int64_t first, int64_t size) {
      if (job_.flip_sign) {
        std::transform(input + first, input + first + size, staged + first,
                       [](std::byte value) { return value ^ std::byte{0x80}; });
      } else {
        std::memcpy(staged + first, input + first, size);
      }
    });
  }

  void Finish(const std::byte* results, std::byte* planes, int64_t first,
              int64_t count) {
    if (out_.planar) {
      if (!job_.epilogue) planes = output_ + first * out_.bytes();
      Rearrange(out_, count, results, planes, Layout::kContiguous);
      results = planes;
    }
    if (!job_.epilogue) return;
    const int64_t elements = out_.pixels() * out_.channels;
    ForStretches(count * elements, out_.element, [&](int64_t at, int64_t size) {
      (*job_.epilogue)(results + at * out_.element, first * elements + at,
                       size);
    });
  }

  const Job& job_;
  Runtime& runtime_;
  const Items in_;
  const Items out_;
  const int64_t count_;
  const std::byte* const input_;
  std::byte* const output_;
};

}  // namespace

absl::Status CheckSupported(const ConvFilter& filter, ConvAlgorithm algorithm,
                            const Shape& input) {
  if (algorithm != ConvAlgorithm::kAuto &&
      algorithm != ConvAlgorithm::kDirect) {
    return Unsupported("algorithm is ", NameOf(algorithm),
                       " but must be auto or direct for backend xnnpack");
  }
  STRIDER_ASSIGN_OR_RETURN(const Shape output, filter.OutputShape(input));
  // Older depthwise operators also keep room for the columns that are skipped.
  const bool depthwise = filter.group_inputs == 1 && filter.group_outputs == 1;
  const int64_t step =
      std::max(filter.x.kernel, depthwise ? filter.x.stride : 1);
  const double pointers =
      static_cast<double>(output[2]) * static_cast<double>(filter.y.kernel) *
      (static_cast<double>(output[3] - 1) * static_cast<double>(step) +
       static_cast<double>(filter.x.kernel));
  if (pointers <= kMaxCount && filter.groups <= kMaxCount) {
    return absl::OkStatus();
  }
  return Unsupported("an input of ", input, " takes ", pointers,
                     " pointers and ", filter.groups,
                     " groups, but backend xnnpack allows ", kMaxCount,
                     " of each");
}

absl::Status Drive(const Job& job, Runtime& runtime, Operator& op) {
  if (job.input.shape()[0] == 0) return absl::OkStatus();
  return Driver(job, runtime).Run(op);
}

}  // namespace strider::internal::xnnpack
