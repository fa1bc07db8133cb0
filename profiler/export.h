// Writes traces for other tools, in the process that recorded them, since call
// stacks get their names here. A write that fails returns an error naming the
// path, and leaves no partial file.

#ifndef STRIDER_PROFILER_EXPORT_H_
#define STRIDER_PROFILER_EXPORT_H_

#include <string>

#include "absl/status/status.h"
#include "strider/profiler/session.h"
#include "strider/profiler/trace.h"

namespace strider::profiler {

// Chrome's trace format as PyTorch's Kineto writes it, for Perfetto,
// TensorBoard and Holistic Trace Analysis.
absl::Status ExportChromeTrace(const Trace& trace, const std::string& path);

// Writes each trace as `folder`/<worker>.<time in ns>.pt.trace.json, creating
// the folder if need be. The worker's name is <host>_<pid> unless given.
TraceHandler TensorBoardTraceHandler(std::string folder,
                                     std::string worker_name = "");

// Folded stacks for flame graphs: lines of "outer;inner;scope self_time_in_ns".
// The frames are the calling functions under `with_stack`, and otherwise the
// enclosing scopes.
absl::Status ExportStacks(const Trace& trace, const std::string& path);

}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_EXPORT_H_
