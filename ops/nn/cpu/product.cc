#include "strider/ops/nn/cpu/product.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "strider/core/arithmetic.h"
#include "strider/core/simd/dispatch.h"
#include "strider/core/transpose.h"
#include "strider/ops/cpu/float_kernels.h"

namespace strider::internal {
namespace {

// A task's rows of `a`, over one slice of the depth, take at most 216 KiB, and
// so stay in L2 while the panels stream past.
constexpr int64_t kTaskRows = 72;
constexpr int64_t kSliceDepth = 768;
constexpr int64_t kTaskColumns = 4 * kMatMulPanelWidth;
constexpr int64_t kTileRows = 6;
// Packing is repeated for each task's rows, so it calls for more of them.
constexpr int64_t kPackingTaskRows = 4 * kTaskRows;

constexpr int64_t kFloatBytes = sizeof(float);

// Kernels store adjacent columns, and know nothing of alpha and beta.
bool StagesOutput(const Product& product) {
  return product.alpha != 1 || product.c.data != nullptr ||
         (product.output.column_step != 1 && product.columns > 1);
}

// The offsets within a slice have to fit an int32.
int64_t SliceDepth(const Product& product) {
  const int64_t step =
      std::max<int64_t>(1, product.a.column_step) * kFloatBytes;
  const int64_t most =
      std::min(kSliceDepth, std::numeric_limits<int32_t>::max() / step + 1);
  return CeilDiv(product.depth,
                 std::max<int64_t>(1, CeilDiv(product.depth, most)));
}

// `call` has a task's columns, its destination and the offsets of a whole
// slice. The first slice adds the bias and the residual, each later one adds to
// the output, and the last runs the rest of the epilogue.
void MultiplyInSlices(const MatMulKernels& kernels, const Product& task,
                      KernelArgs call, float* scratch) {
  const int64_t slice_depth = call.k_steps;
  int64_t first = 0;
  do {
    call.k_steps = std::min(slice_depth, task.depth - first);
    call.input =
        reinterpret_cast<const std::byte*>(task.a.From(0, 0, first).data);
    const float* panels = scratch;
    if (task.panels != nullptr) {
      panels = task.panels + call.first_channel * task.depth +
               first * kMatMulPanelWidth;
    } else {
      PackPanels(task.b.From(0, first, 0), call.k_steps, task.columns, scratch);
    }
    call.weights = reinterpret_cast<const std::byte*>(panels);
    call.strip_step = (task.panels != nullptr ? task.depth : call.k_steps) *
                      kMatMulPanelWidth * kFloatBytes;
    EpilogueArgs epilogue =
        first + call.k_steps == task.depth ? task.epilogue : EpilogueArgs();
    epilogue.bias = first == 0 ? task.epilogue.bias : nullptr;
    if (first != 0 && epilogue.before_residual.apply != nullptr)
      epilogue.after_residual = std::exchange(epilogue.before_residual, {});
    call.epilogue = &epilogue;
    RunMatMul(kernels, call);
    call.destination.residual = call.destination.output;
  } while ((first += slice_depth) < task.depth);
}

struct ProductOffsets {
  ProductOffsets(const Product& product, int64_t height)
      : slice_depth(SliceDepth(product)) {
    for (int64_t r = 0; r < height; ++r)
      rows[r] = r * product.a.row_step * kFloatBytes;
    for (int64_t k = 0; k < slice_depth; ++k)
      steps[k] = static_cast<int32_t>(k * product.a.column_step * kFloatBytes);
  }

  // For a task that starts at `column`.
  KernelArgs CallFor(const Product& task, int64_t column,
                     const Matrix<float>& to, const float* residual) const {
    return {.row_offsets = rows,
            .rows = task.rows,
            .k_offsets = steps,
            .k_steps = slice_depth,
            .first_channel = column,
            .channels = task.columns,
            .destination = {reinterpret_cast<std::byte*>(to.data),
                            reinterpret_cast<const std::byte*>(residual),
                            to.row_step * kFloatBytes}};
  }

  int64_t slice_depth;
  int64_t rows[kPackingTaskRows];
  int32_t steps[kSliceDepth];
};

void StageResidual(const Product& task, const float* residual, float* staged) {
  for (int64_t row = 0; row < task.rows; ++row, staged += kTaskColumns) {
    for (int64_t n = 0; n < task.columns; ++n)
      staged[n] =
          residual[row * task.output.row_step + n * task.output.column_step];
  }
}

void StoreStaged(const Product task, const float* staged) {
  for (int64_t row = 0; row < task.rows; ++row, staged += kTaskColumns) {
    const Matrix<const float> c = task.c.From(0, row, 0);
    const Matrix<float> to = task.output.From(0, row, 0);
    for (int64_t n = 0; n < task.columns; ++n) {
      const float scaled = task.alpha * staged[n];
      to.data[n * to.column_step] =
          c.data != nullptr ? scaled + task.beta * c.data[n * c.column_step]
                            : scaled;
    }
  }
}

}  // namespace

void PackPanels(const Matrix<const float>& b, int64_t depth, int64_t columns,
                float* panels) {
  if (depth == 0) return;
  for (int64_t first = 0; first < columns; first += kMatMulPanelWidth) {
    const int64_t width = std::min(kMatMulPanelWidth, columns - first);
    const float* from = b.data + first * b.column_step;
    float* to = panels + first * depth;
    if (width < kMatMulPanelWidth)
      std::fill_n(to, depth * kMatMulPanelWidth, 0.0F);
    if (b.column_step == 1 && width == kMatMulPanelWidth) {
      for (int64_t k = 0; k < depth; ++k) {
        std::memcpy(to + k * kMatMulPanelWidth, from + k * b.row_step,
                    kMatMulPanelWidth * sizeof(float));
      }
    } else if (b.row_step == 1) {
      Transpose(sizeof(float), width, depth, from, b.column_step, to,
                kMatMulPanelWidth);
    } else {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t n = 0; n < width; ++n) {
          to[k * kMatMulPanelWidth + n] =
              from[k * b.row_step + n * b.column_step];
        }
      }
    }
  }
}

void MultiplyPacked(Isa isa, const Product& product) {
  const ProductOffsets offsets(product,
                               std::min(product.rows, kPackingTaskRows));
  for (int64_t row = 0; row < product.rows; row += kPackingTaskRows) {
    Product task = product;
    task.rows = std::min(kPackingTaskRows, product.rows - row);
    task.a = product.a.From(0, row, 0);
    const Matrix<float> to = product.output.From(0, row, 0);
    const float* residual = product.residual != nullptr
                                ? product.residual + row * to.row_step
                                : nullptr;
    MultiplyInSlices(KernelsFor<FloatKernels>(isa).matmul, task,
                     offsets.CallFor(task, 0, to, residual), nullptr);
  }
}

absl::Status RunProduct(Context& context, const char* name,
                        const Product& product, const LoopNest& batch) {
  if (product.rows == 0) return absl::OkStatus();
  const auto& kernels = KernelsFor<FloatKernels>(context.isa()).matmul;
  const bool packed = product.panels != nullptr;
  const bool staged = StagesOutput(product);
  const int64_t max_rows = packed ? kTaskRows : kPackingTaskRows;
  const int64_t height = RoundUp(
      CeilDiv(product.rows, CeilDiv(product.rows, max_rows)), kTileRows);
  const int64_t down = CeilDiv(product.rows, height);
  const int64_t across = CeilDiv(product.columns, kTaskColumns);
  const ProductOffsets offsets(product, height);
  // Scratch holds the staged output, then the panels.
  const int64_t stage_floats = staged ? height * kTaskColumns : 0;
  const int64_t panel_floats = packed ? 0 : offsets.slice_depth * kTaskColumns;
  return context.ParallelFor(
      {.name = name,
       .tasks = Turns(batch) * down * across,
       .scratch_bytes = (stage_floats + panel_floats) * kFloatBytes},
      [&](int64_t index, std::byte* scratch) {
        const Offsets start = OffsetsAt(batch, index / across / down);
        const int64_t row = index / across % down * height;
        const int64_t column = index % across * kTaskColumns;
        Product task = product;
        task.rows = std::min(height, product.rows - row);
        task.columns = std::min(kTaskColumns, product.columns - column);
        task.output = product.output.From(start.of[0], row, column);
        task.a = product.a.From(start.of[1], row, 0);
        task.b = product.b.From(start.of[2], 0, column);
        task.c = product.c.From(start.of[3], row, column);
        auto* stage = reinterpret_cast<float*>(scratch);
        const Matrix<float> to =
            staged ? Matrix<float>{stage, kTaskColumns, 1} : task.output;
        const float* residual = product.residual;
        if (residual != nullptr) {
          residual += task.output.data - product.output.data;
          if (staged)
            StageResidual(task, std::exchange(residual, stage), stage);
        }
        MultiplyInSlices(kernels, task,
                         offsets.CallFor(task, column, to, residual),
                         stage + stage_floats);
        if (staged) StoreStaged(task, stage);
      });
}

}  // namespace strider::internal
