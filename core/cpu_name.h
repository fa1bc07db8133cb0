// Reads a processor's name from the text of /proc/cpuinfo.

#ifndef STRIDER_CORE_CPU_NAME_H_
#define STRIDER_CORE_CPU_NAME_H_

#include <istream>
#include <string>

namespace strider {

// Arm processors have only the numbers of their maker and their cores there.
// Cores of several kinds are all named, as in "Arm Cortex-A55 + Arm
// Cortex-A76".
std::string CpuNameIn(std::istream& cpuinfo);

}  // namespace strider

#endif  // STRIDER_CORE_CPU_NAME_H_
