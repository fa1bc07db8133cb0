// What the profiler's tests share.

#ifndef STRIDER_TESTS_PROFILER_RECORDING_H_
#define STRIDER_TESTS_PROFILER_RECORDING_H_

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "strider/profiler/profiler.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::profiler {

// The fixture of every test that needs a session.
class RecordingTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!kTracingCompiledIn) GTEST_SKIP() << "tracing is compiled out";
  }
};

inline Trace Record(SessionOptions options, absl::FunctionRef<void()> work) {
  absl::StatusOr<Session> session = Session::Start(std::move(options));
  EXPECT_OK(session);
  if (!session.ok()) return {};
  work();
  EXPECT_OK(session->Stop());
  return session->trace();
}

inline void Mark(std::string_view name) { const Scope scope(name); }

inline void Spin(std::chrono::microseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
  }
}

// "outer/inner" for each span, with a "+" after a piece that is continued.
inline std::vector<std::string> Paths(const Trace& trace) {
  std::vector<std::string> paths;
  paths.reserve(trace.spans.size());
  for (const Span& span : trace.spans) {
    paths.push_back((span.parent == kNone ? "" : paths[span.parent] + "/") +
                    trace.names[span.name] + (span.continued ? "+" : ""));
  }
  return paths;
}

// Each span lies in its parent and after its elder sibling, and the self times
// add up to the time of the outermost spans. Not for workers' shares.
inline void ExpectConsistent(const Trace& trace) {
  std::vector<int64_t> free_from(trace.spans.size());
  std::vector<int64_t> thread_free_from(trace.threads.size());
  int64_t self_ns = 0;
  int64_t outermost_ns = 0;
  for (size_t i = 0; i < trace.spans.size(); ++i) {
    const Span& span = trace.spans[i];
    const bool outermost = span.parent == kNone;
    int64_t& earliest =
        outermost ? thread_free_from[span.thread] : free_from[span.parent];
    ASSERT_GE(span.begin_ns, earliest);
    ASSERT_LE(span.end_ns,
              outermost ? trace.duration_ns : trace.spans[span.parent].end_ns);
    ASSERT_GE(span.self_ns, 0);
    earliest = span.end_ns;
    free_from[i] = span.begin_ns;
    self_ns += span.self_ns;
    if (outermost) outermost_ns += span.duration_ns();
  }
  EXPECT_EQ(self_ns, outermost_ns);
}

inline SummaryRow RowNamed(const Summary& summary, const std::string& name) {
  for (const SummaryRow& row : summary.rows) {
    if (row.name == name) return row;
  }
  ADD_FAILURE() << "no row is named " << name;
  return {};
}

}  // namespace strider::profiler

#endif  // STRIDER_TESTS_PROFILER_RECORDING_H_
