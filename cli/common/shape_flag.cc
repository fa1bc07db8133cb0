#include "strider/cli/common/shape_flag.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"

namespace strider::cli {

absl::StatusOr<Shape> ParseShape(const std::string& text) {
  const std::string commas =
      absl::StrReplaceAll(text, {{"x", ","}, {"X", ","}, {"×", ","}});
  absl::string_view list = absl::StripAsciiWhitespace(commas);
  if (list == "()" || list == "[]") return Shape();
  if ((absl::StartsWith(list, "(") && absl::EndsWith(list, ")")) ||
      (absl::StartsWith(list, "[") && absl::EndsWith(list, "]"))) {
    list = absl::StripAsciiWhitespace(list.substr(1, list.size() - 2));
    list = absl::StripSuffix(list, ",");  // As in Python's (5,).
  }
  std::vector<int64_t> dims;
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    if (!absl::SimpleAtoi(item, &dims.emplace_back()) || dims.back() < 1) {
      return Invalid("input shape '", text,
                     "' must be positive sizes, like 1x3x224x224 or "
                     "'(1, 3, 224, 224)', with one -i for each input");
    }
  }
  Shape shape(dims);
  STRIDER_RETURN_IF_ERROR(shape.ByteSize(DType::kFloat32).status());
  return shape;
}

}  // namespace strider::cli
