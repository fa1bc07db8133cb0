#include "strider/model/onnx/wire.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "protozero/buffer_string.hpp"
#include "protozero/pbf_reader.hpp"
#include "protozero/varint.hpp"

namespace strider::model::wire {

static_assert(std::endian::native == std::endian::little,
              "Floats, and ONNX's raw data, are used as they are");

bool ForEachField(std::string_view message,
                  absl::FunctionRef<void(const Field&)> visit) try {
  protozero::pbf_reader reader(message.data(), message.size());
  const auto position = [&] { return reader.data().data(); };
  for (const char* start = position(); reader.next(); start = position()) {
    const Tag tag = {static_cast<int>(reader.tag()),
                     static_cast<Type>(reader.wire_type())};
    const char* value = position();
    reader.skip();
    const char* end = position();
    if (tag.type == kBytes) {
      // protozero heeds only the low 32 bits of a length.
      const uint64_t length = protozero::decode_varint(&value, end);
      if (length != static_cast<uint64_t>(end - value)) return false;
    }
    visit({tag, {value, end}, {start, end}});
  }
  return true;
} catch (const protozero::exception&) {
  return false;
}

bool ForEachVarint(std::string_view run,
                   absl::FunctionRef<void(int64_t)> visit) try {
  const char* end = run.data() + run.size();
  for (const char* next = run.data(); next != end;) {
    visit(static_cast<int64_t>(protozero::decode_varint(&next, end)));
  }
  return true;
} catch (const protozero::exception&) {
  return false;
}

void Message::ForEach(absl::FunctionRef<void(const Field&)> visit) const {
  for (const std::string_view part : parts_) ForEachField(part, visit);
}

void Message::ForEachValue(
    Tag tag, absl::FunctionRef<void(std::string_view)> visit) const {
  const Tag packed = {tag.number, kBytes};
  ForEach([&](const Field& field) {
    if (field.tag == tag || field.tag == packed) visit(field.value);
  });
}

Tag Message::Which(std::initializer_list<Tag> tags) const {
  Tag last;
  ForEach([&](const Field& field) {
    if (std::ranges::count(tags, field.tag) > 0) last = field.tag;
  });
  return last;
}

std::string_view Message::Bytes(Tag tag) const {
  std::string_view last;
  ForEach([&](const Field& field) {
    if (field.tag == tag) last = field.value;
  });
  return last;
}

int64_t Message::Int(Tag tag) const {
  int64_t result = 0;
  ForEachVarint(Bytes(tag), [&](int64_t value) { result = value; });
  return result;
}

float Message::Float(Tag tag) const {
  float value = 0;
  Bytes(tag).copy(reinterpret_cast<char*>(&value), sizeof(value));
  return value;
}

Message Message::Child(Tag tag) const {
  Message child;
  ForEachValue(tag,
               [&](std::string_view part) { child.parts_.push_back(part); });
  return child;
}

std::vector<std::string_view> Message::Values(Tag tag) const {
  std::vector<std::string_view> values;
  ForEachValue(tag, [&](std::string_view value) { values.push_back(value); });
  return values;
}

std::vector<int64_t> Message::Ints(Tag tag) const {
  std::vector<int64_t> values;
  ForEachValue(tag, [&](std::string_view run) {
    ForEachVarint(run, [&](int64_t value) { values.push_back(value); });
  });
  return values;
}

std::vector<float> Message::Floats(Tag tag) const {
  std::vector<float> values;
  ForEachValue(tag, [&](std::string_view run) {
    for (; run.size() >= sizeof(float); run.remove_prefix(sizeof(float))) {
      std::memcpy(&values.emplace_back(), run.data(), sizeof(float));
    }
  });
  return values;
}

std::vector<Message> Message::Children(Tag tag) const {
  std::vector<Message> all;
  ForEachValue(tag, [&](std::string_view bytes) { all.emplace_back(bytes); });
  return all;
}

std::string Message::Except(std::initializer_list<Tag> tags) const {
  std::string others;
  ForEach([&](const Field& field) {
    if (std::ranges::count(tags, field.tag.number, &Tag::number) == 0) {
      others += field.encoded;
    }
  });
  return others;
}

// protozero's own writer would drop an empty message, such as a scalar's shape,
// and assert on 4 GiB, where the caller wants to report the size.
void AddInt(std::string& message, Tag tag, int64_t value) {
  protozero::add_varint_to_buffer(&message, tag.number << 3 | tag.type);
  protozero::add_varint_to_buffer(&message, value);
}

void AddFloat(std::string& message, Tag tag, float value) {
  protozero::add_varint_to_buffer(&message, tag.number << 3 | tag.type);
  message.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void AddBytes(std::string& message, Tag tag, std::string_view value) {
  AddInt(message, tag, std::ssize(value));
  message += value;
}

}  // namespace strider::model::wire
