// Profiles of models, in each output format. docs/profiling-models.md describes
// the results.

#ifndef STRIDER_REPORT_PROFILE_REPORT_H_
#define STRIDER_REPORT_PROFILE_REPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "strider/model/profile.h"
#include "strider/report/document.h"
#include "strider/report/profile/fields.h"

namespace strider::report {

// What the models ran on.
struct Machine {
  std::string cpu;
  std::string isa;
  int threads = 0;
  std::string gpu;  // Empty if they ran on the CPU.
};

// As a sentence.
std::string MeasuredOn(const Machine& machine);

struct ProfileReport {
  std::vector<model::Profile> profiles;
  Machine machine;
  model::View view = model::View::kTape;
  std::optional<int> depth;
  bool timed = false;
  bool fuse = true;
  Precision precision = Precision::kFloat32;
  // If empty, tables show the main fields, and CSV and JSON all of them.
  Fields fields;
  // Whether to show each model's layers. JSON always has them.
  bool with_layers = true;
};

std::string ProfileText(const ProfileReport& report, DocumentStyle style);
std::string ProfileCsv(const ProfileReport& report);  // Has no notices.
std::string ProfileJson(const ProfileReport& report);

// Every model's notices, each after the model's name.
std::vector<std::string> Notices(const ProfileReport& report);

}  // namespace strider::report

#endif  // STRIDER_REPORT_PROFILE_REPORT_H_
