// A tracing profiler for any C++ program, modelled on torch.profiler.
//
//   absl::StatusOr<Session> session = Session::Start({
//       .schedule = Schedule{.wait = 1, .warmup = 1, .active = 3},
//       .on_trace_ready = TensorBoardTraceHandler("logs"),
//   });
//   for (int i = 0; i < 5; ++i) {
//     {
//       const Scope scope("inference");
//       Infer();
//     }
//     status.Update(session->Step());
//   }
//   status.Update(session->Stop());
//   std::cout << *session->KeyAverages().Table({.row_limit = 10});

#ifndef STRIDER_PROFILER_PROFILER_H_
#define STRIDER_PROFILER_PROFILER_H_

// IWYU pragma: begin_exports
#include "strider/profiler/export.h"
#include "strider/profiler/schedule.h"
#include "strider/profiler/scope.h"
#include "strider/profiler/session.h"
#include "strider/profiler/summary.h"
#include "strider/profiler/trace.h"
// IWYU pragma: end_exports

#endif  // STRIDER_PROFILER_PROFILER_H_
