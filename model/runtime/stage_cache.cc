#include "strider/model/runtime/stage_cache.h"

#include <algorithm>
#include <atomic>
#include <string_view>
#include <utility>

#include "strider/core/view_checks.h"

namespace strider::model {
namespace {

uint64_t NewSerial() {
  static std::atomic<uint64_t> count{0};
  return ++count;
}

uint64_t SerialOf(const Stage* stage) {
  return stage != nullptr ? stage->serial : 0;
}

size_t DepthAfter(const Stage* previous) {
  return previous != nullptr ? previous->depth + 1 : 0;
}

std::string_view BytesIn(const ConstTensorView& view) {
  return {static_cast<const char*>(view.raw_data()),
          static_cast<size_t>(BytesOf(view))};
}

}  // namespace

Stage::Stage(const Stage* previous, absl::Span<const ConstTensorView> views)
    : serial(NewSerial()),
      previous_serial(SerialOf(previous)),
      depth(DepthAfter(previous)) {
  for (const ConstTensorView& view : views) {
    types.push_back({view.dtype(), view.shape()});
    layouts.push_back(view.layout());
  }
}

bool Stage::Suits(const Stage* previous,
                  absl::Span<const ConstTensorView> views) const {
  if (SerialOf(previous) != previous_serial || views.size() != types.size())
    return false;
  for (size_t i = 0; i < views.size(); ++i) {
    const ConstTensorView& view = views[i];
    if (view.dtype() != types[i].dtype || view.shape() != types[i].shape ||
        view.layout() != layouts[i]) {
      return false;
    }
  }
  return std::ranges::all_of(settings, [&](const auto& setting) {
    return BytesIn(views[setting.first]) == setting.second;
  });
}

void Stage::Require(size_t index, const ConstTensorView& view) {
  settings[index] = BytesIn(view);
}

std::shared_ptr<const Stage> StageCache::FindLocked(
    const Stage* previous, absl::Span<const ConstTensorView> views) {
  const size_t depth = DepthAfter(previous);
  if (depth >= stages_.size()) return nullptr;
  auto& kept = stages_[depth];
  const auto found = std::ranges::find_if(
      kept, [&](const auto& stage) { return stage->Suits(previous, views); });
  if (found == kept.end()) return nullptr;
  std::rotate(kept.begin(), found, found + 1);
  return kept.front();
}

std::shared_ptr<const Stage> StageCache::Find(
    const Stage* previous, absl::Span<const ConstTensorView> views) {
  const std::lock_guard lock(mutex_);
  return FindLocked(previous, views);
}

std::shared_ptr<const Stage> StageCache::Add(
    const Stage* previous, absl::Span<const ConstTensorView> views,
    std::shared_ptr<const Stage> stage) {
  std::shared_ptr<const Stage> oldest;  // It is freed after the lock.
  const std::lock_guard lock(mutex_);
  if (auto twin = FindLocked(previous, views)) return twin;
  if (stage->depth >= stages_.size()) stages_.resize(stage->depth + 1);
  auto& kept = stages_[stage->depth];
  if (kept.size() == capacity_) {
    oldest = std::move(kept.back());
    kept.pop_back();
  }
  return *kept.insert(kept.begin(), std::move(stage));
}

}  // namespace strider::model
