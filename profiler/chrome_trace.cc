#include <unistd.h>

#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <ostream>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strider/core/atomic_file.h"
#include "strider/profiler/export.h"
#include "strider/profiler/symbolizer.h"
#include "strider/profiler/text.h"

namespace strider::profiler {
namespace {

// Streams the JSON through a small buffer, one event a line.
class ChromeTraceWriter {
 public:
  ChromeTraceWriter(const Trace& trace, std::ostream& out)
      : trace_(trace), out_(out), stacks_(trace.stacks.size()) {}

  void Write() {
    WriteHeader();
    for (const TracedThread& thread : trace_.threads) WriteThreadName(thread);
    for (size_t i = 0; i < trace_.spans.size() && out_; ++i) WriteSpan(i);
    for (const MemoryEvent& event : trace_.memory_events) WriteMemory(event);
    Put("\n]}\n");
    Flush();
  }

 private:
  static constexpr size_t kFlushBytes = size_t{256} << 10;

  struct Microseconds {
    int64_t ns;
  };
  struct Quoted {
    std::string_view text;
  };

  void WriteHeader() {
    // Holistic Trace Analysis finds the rank by a pattern that needs the space.
    Put("{\n\"schemaVersion\": 1,\n\"distributedInfo\": {\"rank\": 0},",
        "\n\"deviceProperties\": [],\n\"displayTimeUnit\": \"ms\",",
        "\n\"baseTimeNanoseconds\": ", trace_.base_time_ns,
        ",\n\"record_shapes\": ", int{trace_.record_shapes},
        ",\n\"profile_memory\": ", int{trace_.profile_memory},
        ",\n\"with_stack\": ", int{trace_.with_stack},
        ",\n\"with_flops\": ", int{trace_.with_flops},
        ",\n\"droppedEvents\": ", trace_.dropped_events,
        ",\n\"traceEvents\": [\n",
        R"({"ph":"M","name":"process_labels","pid":)", pid_,
        R"(,"tid":0,"ts":0.000,"args":{"labels":"CPU"}})");
  }

  void WriteThreadName(const TracedThread& thread) {
    BeginEvent(R"("ph":"M","name":"thread_name")");
    PutPlace(thread, 0);
    Put(R"(,"args":{"name":)",
        Quoted{absl::StrCat("thread ", thread.id, " (", thread.name, ")")},
        "}}");
  }

  void WriteSpan(size_t index) {
    const Span& span = trace_.spans[index];
    BeginEvent(span.category == Category::kUserAnnotation
                   ? R"("ph":"X","cat":"user_annotation","name":)"
                   : R"("ph":"X","cat":"cpu_op","name":)");
    Put(Quoted{trace_.names[span.name]});
    PutPlace(trace_.threads[span.thread], span.begin_ns);
    Put(R"(,"dur":)", Microseconds{span.duration_ns()},
        R"(,"args":{"External id":)", index + 1);
    if (span.details != kNone) PutDetails(trace_.details[span.details]);
    if (span.flops != 0) Put(R"(,"FLOPs":)", span.flops);
    if (span.stack != kNone) Put(R"(,"Call stack":)", StackJson(span.stack));
    if (span.category == Category::kWorkerShare) Put(R"(,"Worker share":true)");
    if (span.continued) Put(R"(,"Continued":true)");
    if (span.unfinished) Put(R"(,"Unfinished":true)");
    Put("}}");
  }

  void WriteMemory(const MemoryEvent& event) {
    BeginEvent(
        R"("ph":"i","cat":"cpu_instant_event","s":"t","name":"[memory]")");
    PutPlace(trace_.threads[event.thread], event.time_ns);
    // Nothing is cached, so what is reserved is what is allocated.
    Put(R"(,"args":{"Bytes":)", event.bytes, R"(,"Addr":)", event.address,
        R"(,"Total Allocated":)", event.total_allocated,
        R"(,"Total Reserved":)", event.total_allocated,
        R"(,"Device Type":0,"Device Id":-1}})");
  }

  void BeginEvent(std::string_view fields) {
    if (buffer_.size() >= kFlushBytes) Flush();
    Put(",\n{", fields);
  }

  void PutPlace(const TracedThread& thread, int64_t time_ns) {
    Put(R"(,"pid":)", pid_, R"(,"tid":)", thread.id, R"(,"ts":)",
        Microseconds{time_ns});
  }

  void PutDetails(const SpanDetails& details) {
    if (!details.inputs.empty()) {
      Put(R"(,"Input Dims":)");
      PutList(details.inputs, [&](const auto& input) { Put(input.dims); });
      Put(R"(,"Input type":)");
      PutList(details.inputs,
              [&](const auto& input) { Put(Quoted{input.type}); });
    }
    for (const SpanDetails::Arg& arg : details.args) {
      Put(",", Quoted{arg.key}, ":");
      std::visit([this](const auto& value) { PutArg(value); }, arg.value);
    }
  }

  void PutArg(int64_t value) { Put(value); }
  void PutArg(const std::vector<int64_t>& values) { Put(values); }
  void PutArg(const std::string& value) { Put(Quoted{value}); }
  void PutArg(double value) {
    // JSON has no number for infinity or NaN.
    const char* quote = std::isfinite(value) ? "" : "\"";
    Put(quote, value, quote);
  }

  const std::string& StackJson(int32_t index) {
    std::string& json = stacks_[index];
    if (json.empty()) {
      std::string frames;
      for (const uintptr_t address : trace_.stacks[index]) {
        absl::StrAppend(&frames, frames.empty() ? "" : ";",
                        symbolizer_.FunctionAt(address));
      }
      internal::AppendJsonString(json, frames);
    }
    return json;
  }

  template <typename List, typename PutItem>
  void PutList(const List& items, PutItem put_item) {
    Put("[");
    for (const auto& item : items) {
      if (&item != items.data()) Put(",");
      put_item(item);
    }
    Put("]");
  }

  template <typename... Parts>
  void Put(const Parts&... parts) {
    (Append(parts), ...);
  }

  void Append(std::string_view text) { buffer_ += text; }
  void Append(Quoted quoted) {
    internal::AppendJsonString(buffer_, quoted.text);
  }
  void Append(const std::vector<int64_t>& list) {
    PutList(list, [&](int64_t value) { Put(value); });
  }
  void Append(Microseconds time) {
    Put(time.ns / 1000, 1000 + time.ns % 1000);
    buffer_[buffer_.size() - 4] = '.';  // Over the 1 that kept the zeros.
  }
  // Unlike a stream, to_chars ignores the locale.
  template <typename Number>
  std::enable_if_t<std::is_arithmetic_v<Number>> Append(Number number) {
    std::array<char, 32> digits{};
    const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
    buffer_.append(digits.data(), end - digits.data());
  }

  void Flush() {
    out_.write(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
    buffer_.clear();
  }

  const Trace& trace_;
  std::ostream& out_;
  const std::string pid_ = absl::StrCat(getpid());
  std::string buffer_;
  internal::Symbolizer symbolizer_;
  std::vector<std::string> stacks_;  // As JSON, made on first use.
};

std::string DefaultWorkerName() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return absl::StrCat(host.data(), "_", getpid());
}

}  // namespace

absl::Status ExportChromeTrace(const Trace& trace, const std::string& path) {
  return WriteFileAtomically(path, [&](std::ostream& out) {
    ChromeTraceWriter(trace, out).Write();
    return absl::OkStatus();
  });
}

TraceHandler TensorBoardTraceHandler(std::string folder,
                                     std::string worker_name) {
  return [folder = std::move(folder),
          worker = std::move(worker_name)](const Trace& trace) {
    if (absl::StrContains(worker, '/')) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the worker's name is \"", worker, "\" but must have no slash"));
    }
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) {
      return absl::ErrnoToStatus(
          error.value(),
          absl::StrCat("cannot create the folder \"", folder, "\""));
    }
    const std::string file =
        absl::StrCat(worker.empty() ? DefaultWorkerName() : worker, ".",
                     trace.base_time_ns + trace.duration_ns, ".pt.trace.json");
    return ExportChromeTrace(trace, std::filesystem::path(folder) / file);
  };
}

}  // namespace strider::profiler
