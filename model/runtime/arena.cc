#include "strider/model/runtime/arena.h"

#include <algorithm>
#include <iterator>

#include "strider/core/arithmetic.h"
#include "strider/core/memory.h"

namespace strider::model {

int64_t ArenaLayout::Take(int64_t bytes) {
  bytes = RoundUp(bytes, Buffer::kAlignment);
  if (bytes == 0) return 0;
  const auto fit = by_size_.lower_bound({bytes, 0});
  if (fit == by_size_.end()) {
    top_ += bytes;
    size_ = std::max(size_, top_);
    return top_ - bytes;
  }
  const auto [room, offset] = *fit;
  RemoveGap(gaps_.find(offset));
  if (room > bytes) AddGap(offset + bytes, room - bytes);
  return offset;
}

void ArenaLayout::Give(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  int64_t end = offset + RoundUp(bytes, Buffer::kAlignment);
  if (const auto above = gaps_.find(end); above != gaps_.end()) {
    end += above->second;
    RemoveGap(above);
  }
  if (const auto next = gaps_.lower_bound(offset); next != gaps_.begin()) {
    const auto below = std::prev(next);
    if (below->first + below->second == offset) {
      offset = below->first;
      RemoveGap(below);
    }
  }
  if (end == top_) {
    top_ = offset;
  } else {
    AddGap(offset, end - offset);
  }
}

void ArenaLayout::AddGap(int64_t offset, int64_t bytes) {
  gaps_.emplace(offset, bytes);
  by_size_.emplace(bytes, offset);
}

void ArenaLayout::RemoveGap(Gaps::const_iterator gap) {
  by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace strider::model
