#include "strider/ops/nn/cpu/drivers.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "strider/core/transpose.h"

namespace strider::internal {
namespace {

// A transposed block this wide uses every cache line that it touches in full.
constexpr int64_t kTransposeColumns = 128;
// Finding a block costs about as much as copying this many elements.
constexpr int64_t kSmallBlock = 64;
// Runs of up to this many bytes are not worth a call of memcpy.
constexpr int64_t kShortRun = 128;
// The most elements of a row that RunMap() makes out of short ones.
constexpr int64_t kJoinedRow = 512;

template <int64_t kSize>
void CopyElements(const std::byte* from, std::byte* to, Loop rows,
                  Loop columns) {
  if (columns.size < std::min<int64_t>(8, rows.size)) {
    std::swap(rows, columns);  // Keep the inner loop long.
  }
  for (int64_t r = 0; r < rows.size; ++r) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < columns.size; ++c) {
      std::memcpy(to + (r * rows.step[0] + c * columns.step[0]) * kSize,
                  from + (r * rows.step[1] + c * columns.step[1]) * kSize,
                  kSize);
    }
  }
}

// With the widest moves that a run fills. The last overlaps its neighbour.
template <int64_t kWidth>
void CopyShortRuns(const std::byte* from, int64_t from_step, std::byte* to,
                   int64_t to_step, int64_t runs, int64_t bytes) {
  if constexpr (kWidth > 1) {
    if (bytes < kWidth) {
      return CopyShortRuns<kWidth / 2>(from, from_step, to, to_step, runs,
                                       bytes);
    }
  }
  const int64_t last = bytes - kWidth;
  for (int64_t r = 0; r < runs; ++r) {
    const std::byte* source = from + r * from_step;
    std::byte* target = to + r * to_step;
    std::memcpy(target, source, kWidth);
    if (last > 0) std::memcpy(target + last, source + last, kWidth);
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

// Whether the rows are short, and every operand either runs on from one to the
// next or repeats the same one, as a value for each channel does.
bool CanJoin(const Loop& rows, const Loop& columns) {
  for (int i = 0; i < kOperands; ++i) {
    if (rows.step[i] != 0 && rows.step[i] != columns.size * columns.step[i]) {
      return false;
    }
  }
  return columns.size <= kJoinedRow / 4 &&
         rows.size * columns.size >= 4 * kJoinedRow;
}

// Runs the kernel on several rows as one, with copies of each repeated row.
void MapJoinedRows(MapKernel kernel, MapArgs args, Block block) {
  const int64_t width = block.columns.size;
  const int64_t elements = block.rows.size * width;
  int64_t joined = kJoinedRow / width;
  if (const int64_t whole = kMostLanes / std::gcd(width, kMostLanes);
      joined >= whole) {
    joined -= joined % whole;
  }
  const int64_t length = joined * width;
  alignas(64) float copies[kOperands - 1][kJoinedRow];
  for (int i = 1; i < kOperands; ++i) {
    if (block.rows.step[i] != 0 || block.columns.step[i] == 0) continue;
    float* copy = copies[i - 1];
    const float* row = args.inputs[i - 1] + std::exchange(block.start.of[i], 0);
    const int64_t step = std::exchange(block.columns.step[i], 1);
    for (int64_t c = 0; c < width; ++c) copy[c] = row[c * step];
    for (int64_t done = width; done < length; done *= 2) {
      std::copy_n(copy, std::min(done, length - done), copy + done);
    }
    args.inputs[i - 1] = copy;
  }
  for (int64_t& step : block.rows.step) step *= joined;
  block.rows.size = elements / length;
  block.columns.size = length;
  kernel(args, block);
  for (int i = 0; i < kOperands; ++i) {
    block.start.of[i] += block.rows.size * block.rows.step[i];
  }
  block.rows.size = 1;
  block.columns.size = elements % length;
  if (block.columns.size > 0) kernel(args, block);
}

}  // namespace

absl::Status RunMap(Context& context, const char* name, MapKernel kernel,
                    const MapArgs& args, LoopNest loops) {
  Simplify(loops, 0);
  return ForEachBlock(context, {.name = name}, std::move(loops),
                      [&](const Block& block) {
                        if (!CanJoin(block.rows, block.columns))
                          return kernel(args, block);
                        MapJoinedRows(kernel, args, block);
                      });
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
  const bool runs = columns.step[0] == 1 && columns.step[1] == 1;
  if (runs && columns.size * element_size <= kShortRun) {
    CopyShortRuns<kShortRun / 2>(source, rows.step[1] * element_size, target,
                                 rows.step[0] * element_size, rows.size,
                                 columns.size * element_size);
  } else if (runs) {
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
  const bool transposes = loops.end() - adjacent > 1;
  if (transposes) std::rotate(adjacent, adjacent + 1, loops.end() - 1);
  if (loops.size() > 2 &&
      loops.end()[-2].size * loops.back().size < kSmallBlock) {
    // Unless blocks would be tiny, as in a pixel shuffle. Then the nearest long
    // loop does, and the short ones come back to its lines while they are
    // cached.
    const auto longer =
        std::find_if(loops.rbegin() + 1, loops.rend(), [&](const Loop& loop) {
          return loop.size * loops.back().size >= kSmallBlock;
        });
    if (longer != loops.rend())
      std::rotate(loops.rbegin() + 1, longer, longer + 1);
  } else if (transposes) {
    job.max_columns =
        std::max(kTransposeColumns,
                 kTaskElements / std::max<int64_t>(1, loops.end()[-2].size));
  }
  return ForEachBlock(context, job, std::move(loops), [&](const Block& block) {
    CopyBlock(element_size, from, to, block);
  });
}

}  // namespace strider::internal
