#include "strider/ops/nn/cpu/loop_nest.h"

#include <algorithm>
#include <cstdlib>

#include "strider/core/arithmetic.h"

namespace strider::internal {
namespace {

// Cuts between columns fall on multiples of this, to keep vectors whole.
constexpr int64_t kColumnMultiple = 32;

bool Continues(const Loop& outer, const Loop& inner) {
  for (int i = 0; i < kOperands; ++i) {
    if (outer.step[i] != inner.step[i] * inner.size) return false;
  }
  return true;
}

// The size of the fewest equal pieces of `size` that are at most `limit`.
int64_t EvenPiece(int64_t size, int64_t limit) {
  return CeilDiv(size, CeilDiv(size, std::max<int64_t>(1, limit)));
}

// Narrows `loop` to its piece number `index`, and moves `start` there.
Loop Piece(Loop loop, int64_t piece, int64_t index, Offsets& start) {
  const int64_t first = index * piece;
  for (int i = 0; i < kOperands; ++i) start.of[i] += first * loop.step[i];
  loop.size = std::min(piece, loop.size - first);
  return loop;
}

// Follows OffsetsAt() from one turn to the next, and only divides when the
// innermost loop starts again.
class Odometer {
 public:
  Odometer(const LoopNest& loops, int64_t turn)
      : loops_(loops),
        inner_(loops.empty() ? Loop() : loops.back()),
        turn_(turn),
        left_(inner_.size - turn % inner_.size),
        offsets_(OffsetsAt(loops, turn)) {}

  const Offsets& offsets() const { return offsets_; }

  void Advance() {
    ++turn_;
    if (--left_ > 0) {
      for (int i = 0; i < kOperands; ++i) offsets_.of[i] += inner_.step[i];
    } else {
      left_ = inner_.size;
      offsets_ = OffsetsAt(loops_, turn_);
    }
  }

 private:
  const LoopNest& loops_;
  const Loop inner_;
  int64_t turn_;
  int64_t left_;
  Offsets offsets_;
};

}  // namespace

LoopNest LoopsOver(const Shape& shape) {
  LoopNest loops;
  for (const int64_t size : shape.dims()) loops.push_back({.size = size});
  return loops;
}

void SetSteps(LoopNest& loops, int operand, const ConstTensorView& view) {
  const Shape& shape = view.shape();
  const size_t first = loops.size() - shape.rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    loops[first + axis].step[operand] =
        shape[axis] == 1 ? 0 : shape.Stride(axis, view.layout());
  }
}

void Simplify(LoopNest& loops, int operand) {
  loops.erase(std::remove_if(loops.begin(), loops.end(),
                             [](const Loop& loop) { return loop.size == 1; }),
              loops.end());
  std::sort(loops.begin(), loops.end(), [=](const Loop& a, const Loop& b) {
    return std::abs(a.step[operand]) > std::abs(b.step[operand]);
  });
  LoopNest joined;
  for (Loop loop : loops) {
    if (!joined.empty() && Continues(joined.back(), loop)) {
      loop.size *= PopInnermost(joined).size;
    }
    joined.push_back(loop);
  }
  loops = joined;
}

Loop PopInnermost(LoopNest& loops) {
  if (loops.empty()) return {};
  const Loop innermost = loops.back();
  loops.pop_back();
  return innermost;
}

int64_t Turns(const LoopNest& loops) {
  int64_t turns = 1;
  for (const Loop& loop : loops) turns *= loop.size;
  return turns;
}

Offsets OffsetsAt(const LoopNest& loops, int64_t index) {
  Offsets offsets;
  for (auto loop = loops.rbegin(); index != 0; ++loop) {
    for (int i = 0; i < kOperands; ++i) {
      offsets.of[i] += index % loop->size * loop->step[i];
    }
    index /= loop->size;
  }
  return offsets;
}

absl::Status ForEachBlock(Context& context, const BlockJob& job, LoopNest loops,
                          absl::FunctionRef<void(const Block&)> visit) {
  if (Turns(loops) == 0) return absl::OkStatus();
  const Loop columns = PopInnermost(loops);
  const Loop rows = PopInnermost(loops);
  const int64_t task_turns =
      CeilDiv(kTaskElements, std::max<int64_t>(1, job.elements_per_turn));
  const int64_t width = std::min(
      columns.size,
      RoundUp(EvenPiece(columns.size, std::min(job.max_columns, task_turns)),
              kColumnMultiple));
  const int64_t height = EvenPiece(rows.size, task_turns / width);
  const int64_t across = CeilDiv(columns.size, width);
  const int64_t down = CeilDiv(rows.size, height);
  const int64_t blocks = Turns(loops) * down * across;
  const int64_t per_task = EvenPiece(blocks, task_turns / (width * height));
  return context.ParallelFor(
      {.name = job.name, .tasks = CeilDiv(blocks, per_task)},
      [&](int64_t task, std::byte*) {
        const int64_t end = std::min(blocks, (task + 1) * per_task);
        // Small blocks cannot afford the divisions that finding each would
        // take.
        int64_t i = task * per_task;
        int64_t column = i % across;
        int64_t row = i / across % down;
        Odometer outer(loops, i / across / down);
        while (true) {
          Block block = {.start = outer.offsets()};
          block.rows = Piece(rows, height, row, block.start);
          block.columns = Piece(columns, width, column, block.start);
          visit(block);
          if (++i == end) return;
          if (++column < across) continue;
          column = 0;
          if (++row < down) continue;
          row = 0;
          outer.Advance();
        }
      });
}

}  // namespace strider::internal
