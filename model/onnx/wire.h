// Protobuf's wire format, read in place and written through protozero. Nothing
// here knows ONNX, and no exception of protozero's gets out.

#ifndef STRIDER_MODEL_ONNX_WIRE_H_
#define STRIDER_MODEL_ONNX_WIRE_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"

namespace strider::model::wire {

enum Type { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// A field with the right number and the wrong type is an unknown one.
struct Tag {
  int number = 0;
  Type type = kBytes;

  friend bool operator==(Tag, Tag) = default;
};

struct Field {
  Tag tag;
  std::string_view value;    // Without tag and length.
  std::string_view encoded;  // With them.
};

// These stop at damage, and then return false.
bool ForEachField(std::string_view message,
                  absl::FunctionRef<void(const Field&)> visit);
bool ForEachVarint(std::string_view run,
                   absl::FunctionRef<void(int64_t)> visit);

// A view of an undamaged message. Each call reads through its fields.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : parts_{bytes} {}

  bool Has(Tag tag) const { return Which({tag}) == tag; }
  // The member of a oneof that is set, or Tag().
  Tag Which(std::initializer_list<Tag> tags) const;

  // Of a single field, the last occurrence counts, and an absent one is zero or
  // empty. But the occurrences of a message are merged.
  std::string_view Bytes(Tag tag) const;
  std::string Text(Tag tag) const { return std::string(Bytes(tag)); }
  int64_t Int(Tag tag) const;
  float Float(Tag tag) const;
  Message Child(Tag tag) const;

  // Repeated fields. Numbers may be packed or not, or both.
  std::vector<std::string_view> Values(Tag tag) const;
  std::vector<int64_t> Ints(Tag tag) const;
  std::vector<float> Floats(Tag tag) const;
  std::vector<Message> Children(Tag tag) const;

  // The fields with any other number, as they are encoded.
  std::string Except(std::initializer_list<Tag> tags) const;

 private:
  void ForEach(absl::FunctionRef<void(const Field&)> visit) const;
  void ForEachValue(Tag tag,
                    absl::FunctionRef<void(std::string_view)> visit) const;

  absl::InlinedVector<std::string_view, 1> parts_;
};

// These append a field to an encoded message.
void AddInt(std::string& message, Tag tag, int64_t value);
void AddFloat(std::string& message, Tag tag, float value);
void AddBytes(std::string& message, Tag tag, std::string_view value);

}  // namespace strider::model::wire

#endif  // STRIDER_MODEL_ONNX_WIRE_H_
