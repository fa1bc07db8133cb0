#include "strider/profiler/text.h"

#include <cstdint>

#include "absl/strings/str_format.h"

namespace strider::profiler::internal {
namespace {

struct Character {
  uint32_t code;
  std::string_view utf8;
};

// Removes the first character of `text`, or one byte if that is ill-formed.
Character TakeCharacter(std::string_view& text) {
  constexpr Character kReplacement = {0xFFFD, "\xEF\xBF\xBD"};
  const std::string_view start = text;
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return {lead, start.substr(0, 1)};

  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || start.size() < length) return kReplacement;
  uint32_t code = lead & (0x7FU >> length);
  for (const char byte : start.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return kReplacement;
    code = code << 6 | (byte & 0x3F);
  }
  const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < least || code > 0x10FFFF || surrogate) return kReplacement;
  text.remove_prefix(length - 1);
  return {code, start.substr(0, length)};
}

bool IsPlainAscii(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

bool BreaksOrReordersLine(uint32_t code) {
  return (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The main blocks of Chinese, Japanese, Korean and emoji.
bool IsWide(uint32_t code) {
  const auto in = [&](uint32_t first, uint32_t last) {
    return code >= first && code <= last;
  };
  return in(0x2E80, 0xA4CF) || in(0xAC00, 0xD7A3) || in(0xF900, 0xFAFF) ||
         in(0xFF00, 0xFF60) || in(0x1F300, 0x1FAFF) || in(0x20000, 0x3FFFD);
}

}  // namespace

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  size_t plain = 0;
  while (plain < text.size() && IsPlainAscii(text[plain])) ++plain;
  out += text.substr(0, plain);
  text.remove_prefix(plain);
  while (!text.empty()) {
    const auto [code, utf8] = TakeCharacter(text);
    if (code < ' ') {
      absl::StrAppendFormat(&out, "\\u%04x", code);
    } else {
      if (code == '"' || code == '\\') out += '\\';
      out += utf8;
    }
  }
  out += '"';
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, utf8] = TakeCharacter(text);
    if (code < ' ' || (code >= 0x7F && code < 0xA0)) {
      absl::StrAppendFormat(&out, "\\x%02x", code);
    } else if (BreaksOrReordersLine(code)) {
      absl::StrAppendFormat(&out, "\\u%04x", code);
    } else {
      out += utf8;
    }
  }
  return out;
}

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += IsWide(TakeCharacter(text).code) ? 2 : 1;
  return width;
}

}  // namespace strider::profiler::internal
