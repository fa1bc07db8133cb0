// Makes users' bytes safe to write. What is not UTF-8 becomes U+FFFD.

#ifndef STRIDER_PROFILER_TEXT_H_
#define STRIDER_PROFILER_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>

namespace strider::profiler::internal {

// With its quotes.
void AppendJsonString(std::string& out, std::string_view text);

// On one line and harmless to a terminal: a control character becomes "\x09".
std::string Printable(std::string_view text);

// The terminal columns that a result of Printable() takes, near enough.
size_t DisplayWidth(std::string_view text);

}  // namespace strider::profiler::internal

#endif  // STRIDER_PROFILER_TEXT_H_
