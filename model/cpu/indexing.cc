// The plain kernels that take or give indices.

#include <algorithm>
#include <array>

#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/model/cpu/elements.h"
#include "strider/model/cpu/kernels.h"

namespace strider::model {
namespace {

using Position = std::array<int64_t, kMaxRank>;

// Moves on in row-major order. False once it is back at the start.
bool Advance(Position& position, absl::Span<const int64_t> sizes) {
  for (size_t i = sizes.size(); i-- > 0;) {
    if (++position[i] < sizes[i]) return true;
    position[i] = 0;
  }
  return false;
}

template <typename T>
T Combined(op::Scatter::Kind kind, T old, T update) {
  using enum op::Scatter::Kind;
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here.
  const auto wide = static_cast<Accumulator<T>>(old);
  if (kind == kAdd) return static_cast<T>(wide + update);
  if (kind == kMul) return static_cast<T>(wide * update);
  if (kind == kMax) return Larger(old, update);
  return kind == kMin ? Smaller(old, update) : update;
}

// The taps of one window that lie inside the input.
struct Taps {
  Position first = {};
  Position count = {};
};

Taps TapsOf(const op::MaxPoolIndices& op, absl::Span<const int64_t> sizes,
            const Position& window) {
  Taps taps;
  for (size_t a = 0; a < sizes.size(); ++a) {
    const auto [stride, dilation, before, after] = op.axes[a];
    const int64_t start = window[a] * stride - before;
    const auto below = [&, step = dilation](int64_t limit) {
      return std::clamp<int64_t>((limit - start + step - 1) / step, 0,
                                 op.kernel[a]);
    };
    taps.first[a] = start + below(0) * dilation;
    taps.count[a] = below(sizes[a]) - below(0);
  }
  return taps;
}

}  // namespace

absl::Status Run(const op::Locate& op, const KernelArgs& args) {
  const int64_t* index = args.in[0].data<int64_t>();
  Position position = {};
  for (int64_t& offset : args.out[0].elements<int64_t>()) {
    offset = 0;
    for (size_t i = 0; i < op.position_strides.size(); ++i) {
      offset += position[i] * op.position_strides[i];
    }
    for (size_t i = 0; i < op.sizes.size(); ++i, ++index) {
      const int64_t size = op.sizes[i];
      if (*index < -size || *index >= size) {
        return Invalid("index ", *index, " is out of range for size ", size);
      }
      offset += (*index < 0 ? *index + size : *index) * op.strides[i];
    }
    Advance(position, args.out[0].shape().dims());
  }
  return absl::OkStatus();
}

absl::Status Run(op::Scatter op, const KernelArgs& args) {
  const TensorView& output = args.out[0];
  STRIDER_RETURN_IF_ERROR(nn::Copy(args.context, args.in[0], output));
  const int64_t length = output.shape()[1];
  WithType(output.dtype(), [&]<typename T>(T /*zero*/) {
    const T* update = ElementsOf<T>(args.in[2]);
    for (const int64_t row : args.in[1].elements<int64_t>()) {
      for (T& value :
           absl::MakeSpan(ElementsOf<T>(output) + row * length, length)) {
        value = Combined(op.kind, value, *update++);
      }
    }
  });
  return absl::OkStatus();
}

absl::Status Run(const op::MaxPoolIndices& op, const KernelArgs& args) {
  const Shape& input = args.in[0].shape();
  const absl::Span<const int64_t> sizes = input.dims().subspan(2);
  const int64_t pixels = Shape(sizes).num_elements();
  int64_t plane = 0;
  Position window = {};
  for (int64_t& result : args.out[0].elements<int64_t>()) {
    const Taps taps = TapsOf(op, sizes, window);
    const auto counts = absl::MakeConstSpan(taps.count).first(sizes.size());
    result = -1;  // If the window holds only padding.
    long double best = 0;
    Position tap = {};
    for (bool more = std::ranges::count(counts, 0) == 0; more;
         more = Advance(tap, counts)) {
      int64_t by_rows = 0;
      int64_t by_columns = 0;
      int64_t column_stride = 1;
      for (size_t a = 0; a < sizes.size(); ++a) {
        const int64_t at = taps.first[a] + tap[a] * op.axes[a].dilation;
        by_rows = by_rows * sizes[a] + at;
        by_columns += at * column_stride;
        column_stride *= sizes[a];
      }
      const long double value = NumberAt(args.in[0], plane + by_rows);
      if (result >= 0 && !(value > best)) continue;
      best = value;
      result = plane + (op.column_major ? by_columns : by_rows);
    }
    if (!Advance(window, args.out[0].shape().dims().subspan(2)))
      plane += pixels;
  }
  return absl::OkStatus();
}

}  // namespace strider::model
