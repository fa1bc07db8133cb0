#include "strider/ops/nn/cpu/product.h"

#include <algorithm>
#include <cstring>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/transpose.h"
#include "strider/ops/conv2d.h"

namespace strider::internal {
namespace {

// A task's rows of `a`, over one slice of the depth, take at most 216 KiB, and
// so stay in L2 while the panels stream past.
constexpr int64_t kTaskRows = 72;
constexpr int64_t kSliceDepth = 768;
constexpr int64_t kTaskColumns = 4 * kPanelWidth;
constexpr int64_t kTileRows = 6;

template <typename Float>
Matrix<Float> From(Matrix<Float> matrix, int64_t offset, int64_t row,
                   int64_t column) {
  if (matrix.data != nullptr) {
    matrix.data += offset + row * matrix.row_step + column * matrix.column_step;
  }
  return matrix;
}

// Each slice after the first adds to the output, and only the last one clamps.
void MultiplyInSlices(const ProductKernels& kernels, const ProductArgs& task,
                      const Matrix<const float>& b, float* scratch) {
  const int64_t slices = std::max<int64_t>(1, CeilDiv(task.depth, kSliceDepth));
  const int64_t slice_depth = CeilDiv(task.depth, slices);
  for (int64_t i = 0; i < slices; ++i) {
    const int64_t first = i * slice_depth;
    ProductArgs slice = task;
    slice.depth = std::min(slice_depth, task.depth - first);
    slice.a = From(task.a, 0, 0, first);
    if (task.panels != nullptr) {
      slice.panels += first * kPanelWidth;
    } else {
      PackPanels(From(b, 0, first, 0), slice.depth, task.columns, scratch);
      slice.panels = scratch;
      slice.panel_step = slice.depth * kPanelWidth;
    }
    if (i > 0) {
      slice.c = {task.output.data, task.output.row_step,
                 task.output.column_step};
      slice.beta = 1;
    }
    if (i + 1 < slices) {
      slice.min = Activation().min;
      slice.max = Activation().max;
    }
    kernels.multiply(slice);
  }
}

}  // namespace

void PackPanels(const Matrix<const float>& b, int64_t depth, int64_t columns,
                float* panels) {
  if (depth == 0) return;
  for (int64_t first = 0; first < columns; first += kPanelWidth) {
    const int64_t width = std::min(kPanelWidth, columns - first);
    const float* from = b.data + first * b.column_step;
    float* to = panels + first * depth;
    if (width < kPanelWidth) std::fill_n(to, depth * kPanelWidth, 0.0F);
    if (b.column_step == 1 && width == kPanelWidth) {
      for (int64_t k = 0; k < depth; ++k) {
        std::memcpy(to + k * kPanelWidth, from + k * b.row_step,
                    kPanelWidth * sizeof(float));
      }
    } else if (b.row_step == 1) {
      Transpose(sizeof(float), width, depth, from, b.column_step, to,
                kPanelWidth);
    } else {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t n = 0; n < width; ++n) {
          to[k * kPanelWidth + n] = from[k * b.row_step + n * b.column_step];
        }
      }
    }
  }
}

absl::Status RunProduct(Context& context, const char* name,
                        const ProductArgs& args, const Matrix<const float>& b,
                        const LoopNest& batch) {
  if (args.rows == 0) return absl::OkStatus();
  const auto& kernels = KernelsFor<ProductKernels>(context.isa());
  const bool packed = args.panels != nullptr;
  // Packing is repeated for each task's rows, so it calls for more of them.
  const int64_t max_rows = packed ? kTaskRows : 4 * kTaskRows;
  const int64_t height =
      RoundUp(CeilDiv(args.rows, CeilDiv(args.rows, max_rows)), kTileRows);
  const int64_t down = CeilDiv(args.rows, height);
  const int64_t across = CeilDiv(args.columns, kTaskColumns);
  const int64_t panel_bytes =
      std::min(args.depth, kSliceDepth) * kTaskColumns * sizeof(float);
  return context.ParallelFor(
      {.name = name,
       .tasks = Turns(batch) * down * across,
       .scratch_bytes = packed ? 0 : panel_bytes},
      [&](int64_t index, std::byte* scratch) {
        const Offsets start = OffsetsAt(batch, index / across / down);
        const int64_t row = index / across % down * height;
        const int64_t column = index % across * kTaskColumns;
        ProductArgs task = args;
        task.rows = std::min(height, args.rows - row);
        task.columns = std::min(kTaskColumns, args.columns - column);
        task.output = From(args.output, start.of[0], row, column);
        task.a = From(args.a, start.of[1], row, 0);
        task.c = From(args.c, start.of[3], row, column);
        if (packed) task.panels += column / kPanelWidth * args.panel_step;
        MultiplyInSlices(kernels, task, From(b, start.of[2], 0, column),
                         reinterpret_cast<float*>(scratch));
      });
}

}  // namespace strider::internal
