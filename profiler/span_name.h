// The name under which a span is added up.

#ifndef STRIDER_PROFILER_SPAN_NAME_H_
#define STRIDER_PROFILER_SPAN_NAME_H_

#include <string_view>

#include "strider/profiler/trace.h"

namespace strider::profiler::internal {

// All steps go together, under PyTorch's name for them.
inline std::string_view GroupName(const Trace& trace, const Span& span) {
  if (span.is_step) return "ProfilerStep*";
  return trace.names[span.name];
}

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_SPAN_NAME_H_
