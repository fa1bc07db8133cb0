// Numbers for people: three significant digits and a unit.

#ifndef STRIDER_REPORT_UNITS_H_
#define STRIDER_REPORT_UNITS_H_

#include <cstdint>
#include <string>

namespace strider {

std::string HumanCount(double count);        // "912", "11.7 M", "1.81 G"
std::string HumanBytes(int64_t bytes);       // "512 B", "-3.06 MiB"
std::string HumanTime(double milliseconds);  // "45.6 us", "1.20 s"

}  // namespace strider

#endif  // STRIDER_REPORT_UNITS_H_
