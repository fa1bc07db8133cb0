#include "strider/report/units.h"

#include <cmath>
#include <initializer_list>

#include "absl/strings/str_format.h"

namespace strider {
namespace {

// `value` is in the first of `units`, which has no fractions. Each of the
// others is `base` of the one before.
std::string Scaled(double value, double base,
                   std::initializer_list<const char*> units) {
  const char* const* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) {
    value /= base;
  }
  const double size = std::abs(value);
  const int decimals = unit == units.begin() || size >= 99.95 ? 0
                       : size >= 9.995                        ? 1
                                                              : 2;
  return absl::StrFormat("%.*f%s", decimals, value, *unit);
}

}  // namespace

std::string HumanCount(double count) {
  return Scaled(count, 1000, {"", " K", " M", " G", " T", " P", " E"});
}

std::string HumanBytes(int64_t bytes) {
  return Scaled(static_cast<double>(bytes), 1024,
                {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"});
}

std::string HumanTime(double milliseconds) {
  if (milliseconds == 0) return "0";
  return Scaled(milliseconds * 1e6, 1000, {" ns", " us", " ms", " s"});
}

}  // namespace strider
