#include "strider/profiler/trace_builder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strider/core/arithmetic.h"

namespace strider::profiler::internal {
namespace {

template <typename T>
std::vector<T> ListFromBytes(std::string_view bytes) {
  std::vector<T> list(bytes.size() / sizeof(T));
  if (!list.empty()) std::memcpy(list.data(), bytes.data(), bytes.size());
  return list;
}

decltype(SpanDetails::Arg::value) ArgValue(const Record& record) {
  switch (record.kind()) {
    case RecordKind::kIntegerArg:
      return FromBytes<int64_t>(record.value());
    case RecordKind::kRealArg:
      return FromBytes<double>(record.value());
    case RecordKind::kListArg:
      return ListFromBytes<int64_t>(record.value());
    default:
      return std::string(record.value());
  }
}

SpanDetails DecodeDetails(std::string_view records) {
  SpanDetails details;
  std::vector<SpanDetails::Arg>& args = details.args;
  while (!records.empty()) {
    const Record record(records);
    records.remove_prefix(record.size());
    std::string key(record.key());
    if (record.kind() == RecordKind::kInput) {
      details.inputs.push_back(
          {ListFromBytes<int64_t>(record.value()), std::move(key)});
    } else {
      std::erase_if(args, [&](const auto& arg) { return arg.key == key; });
      args.push_back({std::move(key), ArgValue(record)});
    }
  }
  return details;
}

}  // namespace

void TraceBuilder::BeginThread(absl::Span<const StepStart> steps) {
  steps_ = steps;
  now_ns_ = 0;
  events_before_ = trace_.spans.size() + trace_.memory_events.size();
}

void TraceBuilder::AddRecords(std::string_view records) {
  while (!records.empty()) {
    const Record record(records);
    records.remove_prefix(record.size());
    Add(record);
  }
}

void TraceBuilder::EndThread(TracedThread thread) {
  AdvanceTo(std::numeric_limits<int64_t>::max());
  while (!open_.empty()) {
    Span& span = trace_.spans[CloseInnermost().index];
    span.unfinished = !span.is_step;
  }
  if (trace_.spans.size() + trace_.memory_events.size() > events_before_) {
    trace_.threads.push_back(std::move(thread));
  }
}

void TraceBuilder::Add(const Record& record) {
  if (record.kind() <= RecordKind::kMemory) AdvanceTo(record.ticks());
  if (record.kind() < RecordKind::kEnd) {
    Open({.name = NameIndex(record.payload()),
          .category = static_cast<Category>(record.kind())},
         record.serial());
  } else if (record.kind() == RecordKind::kMemory) {
    AddMemoryEvent(FromBytes<MemoryPayload>(record.payload()));
  } else if (const int depth = Find(record.serial()); depth == kNone) {
    return;
  } else if (record.kind() == RecordKind::kEnd) {
    std::vector<OpenSpan> inner = Suspend(depth + 1);
    CloseInnermost();
    Resume(std::move(inner));
  } else {
    Describe(record, open_[depth]);
  }
}

void TraceBuilder::AddMemoryEvent(const MemoryPayload& payload) {
  const int32_t index = open_.empty() ? kNone : open_.back().index;
  trace_.memory_events.push_back(
      {.time_ns = now_ns_,
       .address = payload.address,
       .bytes = payload.bytes,
       .total_allocated = payload.total_allocated,
       .thread = static_cast<int32_t>(trace_.threads.size()),
       .span = index,
       .device = {static_cast<int>(payload.gpu)},
       .total_reserved = payload.total_reserved});
  if (trace_.memory_events.back().device.is_gpu()) return;
  trace_.peak_bytes = std::max(trace_.peak_bytes, payload.total_allocated);
  if (index == kNone) return;
  Span& span = trace_.spans[index];
  span.self_net_bytes += payload.bytes;
  span.net_bytes += payload.bytes;
  span.peak_bytes = std::max(span.peak_bytes, span.net_bytes);
}

void TraceBuilder::Describe(const Record& record, OpenSpan& open) {
  Span& span = trace_.spans[open.index];
  if (record.kind() == RecordKind::kFlops) {
    AddSaturating(span.flops, FromBytes<int64_t>(record.value()));
  } else if (record.kind() == RecordKind::kStack) {
    const auto [index, is_new] = stacks_.Intern(record.value());
    if (is_new) {
      trace_.stacks.push_back(ListFromBytes<uintptr_t>(record.value()));
    }
    span.stack = index;
  } else {
    // Without the serial number and the padding, equal details are equal bytes.
    RecordHeader header = record.header();
    header.serial = 0;
    const size_t size = open.details.size() + record.size();
    open.details.append(BytesOf(&header)).append(record.payload()).resize(size);
  }
}

void TraceBuilder::AdvanceTo(int64_t ticks) {
  // A thread that moves to another core may see the counter step back.
  const auto advance = [&](int64_t to) {
    now_ns_ = std::max(now_ns_, timeline_.Nanoseconds(to));
  };
  while (!steps_.empty() && steps_.front().ticks <= ticks) {
    advance(steps_.front().ticks);
    StartStep(steps_.front().number);
    steps_.remove_prefix(1);
  }
  advance(ticks);
}

void TraceBuilder::StartStep(int64_t number) {
  std::vector<OpenSpan> scopes = Suspend(0);
  if (!scopes.empty() && trace_.spans[scopes.back().index].is_step) {
    scopes.pop_back();
  }
  Open({.name = NameIndex(absl::StrCat("ProfilerStep#", number)),
        .is_step = true},
       0);
  Resume(std::move(scopes));
}

int32_t TraceBuilder::NameIndex(std::string_view name) {
  const auto [index, is_new] = names_.Intern(name);
  if (is_new) trace_.names.emplace_back(name);
  return index;
}

int TraceBuilder::Find(uint32_t serial) const {
  for (int depth = static_cast<int>(open_.size()) - 1; depth >= 0; --depth) {
    const OpenSpan& open = open_[depth];
    if (open.serial == serial && !trace_.spans[open.index].is_step) {
      return depth;
    }
  }
  return kNone;
}

void TraceBuilder::Open(Span span, uint32_t serial) {
  span.begin_ns = now_ns_;
  span.thread = static_cast<int32_t>(trace_.threads.size());
  span.parent = open_.empty() ? kNone : open_.back().index;
  open_.push_back({static_cast<int32_t>(trace_.spans.size()), serial});
  trace_.spans.push_back(span);
}

TraceBuilder::OpenSpan TraceBuilder::CloseInnermost() {
  OpenSpan closed = std::move(open_.back());
  open_.pop_back();
  Span& span = trace_.spans[closed.index];
  span.end_ns = now_ns_;
  if (span.category != Category::kWorkerShare) {
    span.self_ns = span.duration_ns() - closed.children_ns;
  }
  if (!closed.details.empty()) {
    const auto [index, is_new] = details_.Intern(closed.details);
    if (is_new) trace_.details.push_back(DecodeDetails(closed.details));
    span.details = index;
  }
  if (span.parent != kNone) {
    open_.back().children_ns += span.self_ns + closed.children_ns;
    Span& parent = trace_.spans[span.parent];
    parent.peak_bytes =
        std::max(parent.peak_bytes, parent.net_bytes + span.peak_bytes);
    parent.net_bytes += span.net_bytes;
  }
  return closed;
}

std::vector<TraceBuilder::OpenSpan> TraceBuilder::Suspend(size_t depth) {
  std::vector<OpenSpan> suspended;
  while (open_.size() > depth) suspended.push_back(CloseInnermost());
  return suspended;
}

void TraceBuilder::Resume(std::vector<OpenSpan> suspended) {
  for (; !suspended.empty(); suspended.pop_back()) {
    OpenSpan& scope = suspended.back();
    const Span& earlier = trace_.spans[scope.index];
    Open({.name = earlier.name,
          .stack = earlier.stack,
          .category = earlier.category,
          .continued = true},
         scope.serial);
    open_.back().details = std::move(scope.details);
  }
}

}  // namespace strider::profiler::internal
