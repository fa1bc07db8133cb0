// Names for summaries: of this process's return addresses, and of spans.

#ifndef STRIDER_PROFILER_NAMES_H_
#define STRIDER_PROFILER_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "strider/profiler/trace.h"

namespace strider::profiler::internal {

class Symbolizer {
 public:
  // Such as "app::Decode()". In a stripped file, "libapp.so+0x1a2b", which
  // addr2line resolves against the unstripped one.
  std::string FunctionAt(uintptr_t return_address);

 private:
  absl::flat_hash_map<uintptr_t, std::string> names_;
};

// The name under which a span is added up.
// All steps go together, under PyTorch's name for them.
inline std::string_view GroupName(const Trace& trace, const Span& span) {
  if (span.is_step) return "ProfilerStep*";
  return trace.names[span.name];
}

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_NAMES_H_
