// What a thread writes to its log: headers, each followed by its payload.

#ifndef STRIDER_PROFILER_RECORD_H_
#define STRIDER_PROFILER_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace strider::profiler {

enum class Category : uint8_t;

namespace internal {

// A serial number above the session's switches, so that one atomic load tells a
// thread all it needs. 0 means that nothing is being recorded.
using WindowId = uint64_t;
inline constexpr WindowId kRecordShapes = 1;
inline constexpr WindowId kProfileMemory = 2;
inline constexpr WindowId kWithStack = 4;
inline constexpr WindowId kWithFlops = 8;
inline constexpr WindowId kWindowIdStep = 16;

enum class RecordKind : uint8_t {
  // These carry the time. The first three are in Category's order.
  kBeginUserAnnotation,  // The payload is the name.
  kBeginOperator,
  kBeginWorkerShare,
  kEnd,
  kMemory,  // A MemoryPayload.
  // These describe an open span with a key and a value.
  kStack,  // Return addresses.
  kFlops,
  kInput,  // The type, and the dimensions.
  kIntegerArg,
  kRealArg,
  kTextArg,
  kListArg,
};

inline RecordKind BeginKind(Category category) {
  return static_cast<RecordKind>(category);
}

struct RecordHeader {
  static constexpr size_t kMaxPayload = (size_t{1} << 24) - 1;

  RecordKind kind : 8;
  uint32_t payload_bytes : 24;
  uint32_t serial;  // Which of the thread's spans the record belongs to.
  int64_t number;   // Ticks, or the length of the key that starts the payload.
};

struct MemoryPayload {
  uintptr_t address;
  int64_t bytes;
  int64_t total_allocated;
  int64_t total_reserved;
  int64_t gpu;  // As in Device.
};

// Records start on multiples of 8 bytes.
constexpr size_t RecordBytes(size_t payload_bytes) {
  return sizeof(RecordHeader) + (payload_bytes + 7) / 8 * 8;
}

template <typename T>
std::string_view BytesOf(const T* values, size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

template <typename T>
T FromBytes(std::string_view bytes) {
  T value;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): not text.
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

// A view of the record at the start of some bytes.
class Record {
 public:
  explicit Record(std::string_view records)
      : header_(FromBytes<RecordHeader>(records)),
        payload_(records.data() + sizeof(RecordHeader), header_.payload_bytes) {
  }

  RecordKind kind() const { return header_.kind; }
  uint32_t serial() const { return header_.serial; }
  int64_t ticks() const { return header_.number; }
  std::string_view payload() const { return payload_; }
  std::string_view key() const { return payload_.substr(0, header_.number); }
  std::string_view value() const { return payload_.substr(header_.number); }
  const RecordHeader& header() const { return header_; }
  size_t size() const { return RecordBytes(payload_.size()); }

 private:
  RecordHeader header_;
  std::string_view payload_;
};

}  // namespace internal
}  // namespace strider::profiler

#endif  // STRIDER_PROFILER_RECORD_H_
