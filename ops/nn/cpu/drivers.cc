#include "strider/ops/nn/cpu/drivers.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "strider/core/transpose.h"

namespace strider::internal {
namespace {

// A transposed block this wide uses every cache line that it touches in full.
constexpr int64_t kTransposeColumns = 128;

template <int64_t kSize>
void CopyElements(const std::byte* from, std::byte* to, Loop rows,
                  Loop columns) {
  if (columns.size < 4) std::swap(rows, columns);  // Keep the inner loop long.
  for (int64_t r = 0; r < rows.size; ++r) {
    for (int64_t c = 0; c < columns.size; ++c) {
      std::memcpy(to + (r * rows.step[0] + c * columns.step[0]) * kSize,
                  from + (r * rows.step[1] + c * columns.step[1]) * kSize,
                  kSize);
    }
  }
}

// A transposition into kColumns columns, as of a channel shuffle or an RGB
// image. The compiler turns it into vector shuffles.
template <int64_t kColumns>
void Interleave(const std::byte* __restrict from, int64_t column_step,
                std::byte* __restrict to, int64_t rows) {
  constexpr int64_t kSize = sizeof(float);
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < kColumns; ++c) {
      std::memcpy(to + (r * kColumns + c) * kSize,
                  from + (c * column_step + r) * kSize, kSize);
    }
  }
}

}  // namespace

absl::Status RunMap(Context& context, const char* name, MapKernel kernel,
                    const MapArgs& args, LoopNest loops) {
  Simplify(loops, 0);
  return ForEachBlock(context, {.name = name}, std::move(loops),
                      [&](const Block& block) { kernel(args, block); });
}

absl::Status RunGroups(Context& context, const char* name, GroupKernel kernel,
                       GroupArgs args, const LoopNest& loops,
                       const AxisSet& grouped) {
  LoopNest within;
  LoopNest between;
  for (size_t axis = 0; axis < loops.size(); ++axis) {
    (grouped[axis] ? within : between).push_back(loops[axis]);
  }
  Simplify(within, 1);
  Simplify(between, 1);
  const int64_t group_size = Turns(within);
  args.line = PopInnermost(within);
  args.outer = within.data();
  args.outer_loops = static_cast<int64_t>(within.size());
  args.lines = Turns(within);
  // With lanes along the lines, even one group can be a task.
  if (args.line.step[1] == 1) between.emplace_back();
  return ForEachBlock(context, {.name = name, .elements_per_turn = group_size},
                      std::move(between),
                      [&](const Block& block) { kernel(args, block); });
}

void CopyBlock(int64_t element_size, const void* from, void* to,
               const Block& block) {
  const auto* source =
      static_cast<const std::byte*>(from) + block.start.of[1] * element_size;
  auto* target = static_cast<std::byte*>(to) + block.start.of[0] * element_size;
  const Loop& rows = block.rows;
  const Loop& columns = block.columns;
  const bool transposes = columns.step[0] == 1 && rows.step[1] == 1;
  if (columns.step[0] == 1 && columns.step[1] == 1) {
    for (int64_t r = 0; r < rows.size; ++r) {
      std::memcpy(target + r * rows.step[0] * element_size,
                  source + r * rows.step[1] * element_size,
                  columns.size * element_size);
    }
  } else if (transposes && element_size == sizeof(float) &&
             rows.step[0] == columns.size &&
             (columns.size == 2 || columns.size == 3)) {
    (columns.size == 2 ? Interleave<2> : Interleave<3>)(source, columns.step[1],
                                                        target, rows.size);
  } else if (transposes && std::min(rows.size, columns.size) >= 4) {
    Transpose(element_size, columns.size, rows.size, source, columns.step[1],
              target, rows.step[0]);
  } else {
    const auto copy = element_size == 1   ? CopyElements<1>
                      : element_size == 4 ? CopyElements<4>
                                          : CopyElements<8>;
    copy(source, target, rows, columns);
  }
}

absl::Status RunCopy(Context& context, const char* name, int64_t element_size,
                     const void* from, void* to, LoopNest loops) {
  Simplify(loops, 0);
  BlockJob job = {.name = name};
  // The loop along which the input is adjacent becomes the rows.
  const auto adjacent =
      std::find_if(loops.begin(), loops.end(),
                   [](const Loop& loop) { return loop.step[1] == 1; });
  if (loops.end() - adjacent > 1) {
    std::rotate(adjacent, adjacent + 1, loops.end() - 1);
    job.max_columns =
        std::max(kTransposeColumns,
                 kTaskElements / std::max<int64_t>(1, loops.end()[-2].size));
  }
  return ForEachBlock(context, job, std::move(loops), [&](const Block& block) {
    CopyBlock(element_size, from, to, block);
  });
}

}  // namespace strider::internal
