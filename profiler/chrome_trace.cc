#include <unistd.h>

#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <ostream>
#include <set>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/core/errors.h"
#include "strider/core/io/atomic_file.h"
#include "strider/core/text/text.h"
#include "strider/profiler/export.h"
#include "strider/profiler/names.h"

namespace strider::profiler {
namespace {

bool IsPlainAscii(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

// With its quotes. What is not UTF-8 becomes U+FFFD.
void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  size_t plain = 0;
  while (plain < text.size() && IsPlainAscii(text[plain])) ++plain;
  out += text.substr(0, plain);
  text.remove_prefix(plain);
  while (!text.empty()) {
    const Utf8Character character = TakeCharacter(text);
    const uint32_t code = character.code.value_or(0xFFFD);
    if (code < ' ') {
      absl::StrAppendFormat(&out, "\\u%04x", code);
    } else {
      if (code == '"' || code == '\\') out += '\\';
      out += character.OrReplacement();
    }
  }
  out += '"';
}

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
    for (const GpuSpan& work : trace_.gpu_spans) WriteGpuSpan(work);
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
        "\n\"deviceProperties\": ");
    PutList(trace_.gpus, [&](const TracedGpu& gpu) {
      Put(R"({"id":)", &gpu - trace_.gpus.data(), R"(,"name":)",
          Quoted{gpu.name}, R"(,"totalGlobalMem":)", gpu.total_bytes,
          R"(,"computeMajor":)", gpu.compute_major, R"(,"computeMinor":)",
          gpu.compute_minor, R"(,"numSms":)", gpu.multiprocessors, "}");
    });
    Put(",\n\"displayTimeUnit\": \"ms\",",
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
    // The CPU caches nothing, so what it reserves is what is allocated.
    const int64_t reserved =
        event.device.is_gpu() ? event.total_reserved : event.total_allocated;
    Put(R"(,"args":{"Bytes":)", event.bytes, R"(,"Addr":)", event.address,
        R"(,"Total Allocated":)", event.total_allocated,
        R"(,"Total Reserved":)", reserved, R"(,"Device Type":)",
        int{event.device.is_gpu()}, R"(,"Device Id":)", event.device.gpu, "}}");
    if (!event.device.is_gpu()) return;
    NameGpu(event.device.gpu);
    BeginEvent(R"("ph":"C","name":"memory")");
    PutPlace(event.device.gpu, 0, event.time_ns);
    Put(R"(,"args":{"allocated":)", event.total_allocated, R"(,"cached":)",
        event.total_reserved - event.total_allocated, "}}");
  }

  // A GPU is shown as a process, and its streams as threads.
  void NameGpu(int device) {
    if (!named_gpus_.insert(device).second) return;
    BeginEvent(R"("ph":"M","name":"process_labels")");
    PutPlace(device, 0, 0);
    Put(R"(,"args":{"labels":"GPU )", device, R"("}})");
  }

  void WriteGpuSpan(const GpuSpan& work) {
    NameGpu(work.device);
    if (named_streams_.emplace(work.device, work.stream).second) {
      BeginEvent(R"("ph":"M","name":"thread_name")");
      PutPlace(work.device, work.stream, 0);
      Put(R"(,"args":{"name":"stream )", work.stream, R"("}})");
    }
    constexpr std::array kCategories = {"kernel", "gpu_memcpy", "gpu_memset"};
    BeginEvent(R"("ph":"X","cat":")");
    Put(kCategories[static_cast<int>(work.kind)], R"(","name":)",
        Quoted{trace_.names[work.name]});
    PutPlace(work.device, work.stream, work.begin_ns);
    PutLink(work, work.duration_ns());
    Put(R"(,"device":)", work.device, R"(,"stream":)", work.stream);
    if (work.kind == GpuSpan::Kind::kKernel) {
      const auto put = [&](int32_t size) { Put(size); };
      Put(R"(,"grid":)");
      PutList(work.grid, put);
      Put(R"(,"block":)");
      PutList(work.block, put);
    } else {
      Put(R"(,"bytes":)", work.bytes);
    }
    Put("}}");
    if (work.launch.thread != kNone) WriteLaunch(work);
  }

  // The call, and an arrow from it to the work.
  void WriteLaunch(const GpuSpan& work) {
    const GpuSpan::Launch& launch = work.launch;
    const TracedThread& thread = trace_.threads[launch.thread];
    // One call may start several kernels.
    if (written_launches_.insert(work.correlation).second) {
      BeginEvent(R"("ph":"X","cat":"cuda_runtime","name":)");
      Put(Quoted{trace_.names[launch.name]});
      PutPlace(thread, launch.begin_ns);
      PutLink(work, launch.end_ns - launch.begin_ns);
      Put("}}");
      BeginEvent(R"("ph":"s","cat":"ac2g","name":"ac2g")");
      PutPlace(thread, launch.begin_ns);
      Put(R"(,"id":)", work.correlation, "}");
    }
    BeginEvent(R"("ph":"f","bp":"e","cat":"ac2g","name":"ac2g")");
    PutPlace(work.device, work.stream, work.begin_ns);
    Put(R"(,"id":)", work.correlation, "}");
  }

  // Leaves the args open. The external id is that of the launching span.
  void PutLink(const GpuSpan& work, int64_t duration_ns) {
    Put(R"(,"dur":)", Microseconds{duration_ns}, R"(,"args":{"External id":)",
        work.launch.span + 1, R"(,"correlation":)", work.correlation);
  }

  void BeginEvent(std::string_view fields) {
    if (buffer_.size() >= kFlushBytes) Flush();
    Put(",\n{", fields);
  }

  void PutPlace(const TracedThread& thread, int64_t time_ns) {
    PutPlace(pid_, thread.id, time_ns);
  }
  void PutPlace(int64_t process, int64_t thread, int64_t time_ns) {
    Put(R"(,"pid":)", process, R"(,"tid":)", thread, R"(,"ts":)",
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
      AppendJsonString(json, frames);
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
  void Append(Quoted quoted) { AppendJsonString(buffer_, quoted.text); }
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
  const int64_t pid_ = getpid();
  std::string buffer_;
  internal::Symbolizer symbolizer_;
  std::vector<std::string> stacks_;  // As JSON, made on first use.
  std::set<int> named_gpus_;
  std::set<std::pair<int, int64_t>> named_streams_;
  std::set<int64_t> written_launches_;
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
      return Invalid("the worker's name is \"", worker,
                     "\" but must have no slash");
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
