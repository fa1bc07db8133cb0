#include "strider/core/cpu_name.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"

namespace strider {
namespace {

struct Name {
  const char* number;
  const char* name;
};

constexpr Name kMakers[] = {{"0x41", "Arm"},       {"0x42", "Broadcom"},
                            {"0x43", "Cavium"},    {"0x46", "Fujitsu"},
                            {"0x48", "HiSilicon"}, {"0x4e", "NVIDIA"},
                            {"0x51", "Qualcomm"},  {"0x61", "Apple"},
                            {"0x6d", "Microsoft"}, {"0xc0", "Ampere"}};

constexpr Name kArmCores[] = {
    {"0xd03", "Cortex-A53"},   {"0xd04", "Cortex-A35"},
    {"0xd05", "Cortex-A55"},   {"0xd07", "Cortex-A57"},
    {"0xd08", "Cortex-A72"},   {"0xd09", "Cortex-A73"},
    {"0xd0a", "Cortex-A75"},   {"0xd0b", "Cortex-A76"},
    {"0xd0c", "Neoverse-N1"},  {"0xd0d", "Cortex-A77"},
    {"0xd40", "Neoverse-V1"},  {"0xd41", "Cortex-A78"},
    {"0xd42", "Cortex-A78AE"}, {"0xd44", "Cortex-X1"},
    {"0xd46", "Cortex-A510"},  {"0xd47", "Cortex-A710"},
    {"0xd48", "Cortex-X2"},    {"0xd49", "Neoverse-N2"},
    {"0xd4d", "Cortex-A715"},  {"0xd4e", "Cortex-X3"},
    {"0xd4f", "Neoverse-V2"},  {"0xd80", "Cortex-A520"},
    {"0xd81", "Cortex-A720"},  {"0xd82", "Cortex-X4"},
    {"0xd84", "Neoverse-V3"},  {"0xd8e", "Neoverse-N3"}};

std::string NameOf(absl::Span<const Name> names, const char* kind,
                   const std::string& number) {
  for (const Name& row : names) {
    if (number == row.number) return row.name;
  }
  return absl::StrCat(kind, " ", number);
}

}  // namespace

std::string CpuNameIn(std::istream& cpuinfo) {
  std::string model = "unknown processor";
  std::string maker;
  std::vector<std::string> cores;
  for (std::string line; std::getline(cpuinfo, line);) {
    std::pair<std::string, std::string> entry =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    auto& [key, value] = entry;
    absl::StripAsciiWhitespace(&key);
    absl::StripAsciiWhitespace(&value);
    if (key == "model name") model = value;
    if (key == "CPU implementer") maker = value;
    if (key != "CPU part") continue;
    const std::string core = absl::StrCat(
        NameOf(kMakers, "maker", maker), " ",
        NameOf(maker == "0x41" ? kArmCores : absl::Span<const Name>(), "part",
               value));
    if (std::ranges::count(cores, core) == 0) cores.push_back(core);
  }
  return cores.empty() ? model : absl::StrJoin(cores, " + ");
}

}  // namespace strider
