// Reads what a comparison needs from the JSON of `strider profile -t`.

#ifndef STRIDER_REPORT_COMPARE_PROFILE_FILE_H_
#define STRIDER_REPORT_COMPARE_PROFILE_FILE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/profile.h"

namespace strider::report {

// Every key that a file has, with its value as JSON spells it.
using Settings = std::map<std::string, std::string>;

struct ProfileFile {
  Settings machine;
  Settings options;
  // With the runs, the pace, and the rows' names, types, depths, input shapes,
  // times and kernels.
  std::vector<model::Profile> profiles;
};

// Keys that it does not know are a later Strider's, and no error.
absl::StatusOr<ProfileFile> ReadProfileFile(const std::string& path);

}  // namespace strider::report

#endif  // STRIDER_REPORT_COMPARE_PROFILE_FILE_H_
