#include "strider/ops/nn/cpu/attention.h"

#include <algorithm>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/ops/nn/cpu/kernels.h"

namespace strider::internal {
namespace {

// A task's scores take about this many floats, in whole register tiles.
constexpr int64_t kScores = int64_t{1} << 15;
constexpr int64_t kTileRows = 12;
constexpr int64_t kMaxRows = 96;

void CopyMask(const Matrix<const float>& mask, int64_t rows, int64_t keys,
              const Matrix<float>& scores) {
  for (int64_t r = 0; r < rows; ++r) {
    const float* from = mask.data + r * mask.row_step;
    float* to = scores.data + r * scores.row_step;
    for (int64_t k = 0; k < keys; ++k) to[k] = from[k * mask.column_step];
  }
}

void Softmax(Isa isa, int64_t rows, int64_t keys, const Matrix<float>& scores) {
  KernelsFor<GroupKernels>(isa).softmax(
      {.output = scores.data,
       .input = scores.data,
       .lines = 1,
       .line = {keys, {1, 1}}},
      {.rows = {rows, {scores.row_step, scores.row_step}}});
}

}  // namespace

absl::Status RunAttention(Context& context, const Attention& attention,
                          const LoopNest& heads, const LoopNest& mask_heads) {
  const Attention& all = attention;
  const int64_t height = RoundUp(
      std::clamp(kScores / all.keys, 2 * kTileRows, kMaxRows), kTileRows);
  const int64_t down = CeilDiv(all.queries, height);
  const int64_t padded_keys = RoundUp(all.keys, kMatMulPanelWidth);
  // An odd number of cache lines, so that the rows use every set.
  const int64_t pitch = padded_keys | kMatMulPanelWidth;
  const int64_t key_floats = all.depth * padded_keys;
  const int64_t value_floats = all.keys * RoundUp(all.width, kMatMulPanelWidth);
  const int64_t floats =
      kMatMulPanelWidth + key_floats + value_floats + height * pitch;
  const Isa isa = context.isa();
  return context.ParallelFor(
      {.name = "attention",
       .tasks = Turns(heads) * down,
       .scratch_bytes = floats * int64_t{sizeof(float)}},
      [&](int64_t task, std::byte* scratch) {
        const int64_t head = task / down;
        const Offsets start = OffsetsAt(heads, head);
        float* keys = reinterpret_cast<float*>(scratch) + kMatMulPanelWidth;
        float* values = keys + key_floats;
        // The worker's previous task may have packed the same head.
        if (std::exchange(*reinterpret_cast<int64_t*>(scratch), head + 1) !=
            head + 1) {
          PackPanels(all.k.From(start.of[2], 0, 0), all.depth, all.keys, keys);
          for (int64_t i = 0; all.scale != 1 && i < key_floats; ++i)
            keys[i] *= all.scale;
          PackPanels(all.v.From(start.of[3], 0, 0), all.keys, all.width,
                     values);
        }
        const int64_t row = task % down * height;
        const int64_t rows = std::min(height, all.queries - row);
        const Matrix<float> scores = {values + value_floats, pitch, 1};
        const bool masked = all.mask.data != nullptr;
        if (masked) {
          CopyMask(all.mask.From(OffsetsAt(mask_heads, head).of[0], row, 0),
                   rows, all.keys, scores);
        }
        MultiplyPacked(isa, {.rows = rows,
                             .columns = all.keys,
                             .depth = all.depth,
                             .a = all.q.From(start.of[1], row, 0),
                             .panels = keys,
                             .output = scores,
                             .residual = masked ? scores.data : nullptr});
        Softmax(isa, rows, all.keys, scores);
        MultiplyPacked(isa, {.rows = rows,
                             .columns = all.width,
                             .depth = all.keys,
                             .a = {scores.data, pitch, 1},
                             .panels = values,
                             .output = all.output.From(start.of[0], row, 0)});
      });
}

}  // namespace strider::internal
