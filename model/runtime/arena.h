// Hands out offsets in one block of memory that does not exist yet.

#ifndef STRIDER_MODEL_RUNTIME_ARENA_H_
#define STRIDER_MODEL_RUNTIME_ARENA_H_

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace strider::model {

// Best fit, in logarithmic time. Offsets are on cache lines.
class ArenaLayout {
 public:
  int64_t Take(int64_t bytes);
  void Give(int64_t offset, int64_t bytes);

  // What the block must hold.
  int64_t size() const { return size_; }

 private:
  using Gaps = std::map<int64_t, int64_t>;

  void AddGap(int64_t offset, int64_t bytes);
  void RemoveGap(Gaps::const_iterator gap);

  Gaps gaps_;                                      // From offset to size.
  std::set<std::pair<int64_t, int64_t>> by_size_;  // Size and offset.
  int64_t top_ = 0;                                // Above it, all is free.
  int64_t size_ = 0;
};

}  // namespace strider::model

#endif  // STRIDER_MODEL_RUNTIME_ARENA_H_
