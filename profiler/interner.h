// Numbers distinct strings from 0, in order of first appearance.

#ifndef STRIDER_PROFILER_INTERNER_H_
#define STRIDER_PROFILER_INTERNER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace strider::profiler::internal {

class Interner {
 public:
  struct Entry {
    int32_t index;
    bool is_new;
  };

  Entry Intern(std::string_view text) {
    const auto [entry, is_new] =
        indices_.try_emplace(absl::string_view(text.data(), text.size()),
                             static_cast<int32_t>(indices_.size()));
    return {entry->second, is_new};
  }

 private:
  absl::flat_hash_map<std::string, int32_t> indices_;
};

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_INTERNER_H_
