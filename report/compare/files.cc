// Pairs the models of two files, and says how their circumstances differ.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/report/compare/compare.h"
#include "strider/report/compare/parts.h"

namespace strider::report {
namespace {

using model::Profile;

// A key that only one file has was added to the format since the other.
bool WarnIfDifferent(const char* what, const Settings& before,
                     const Settings& after, Comparison& comparison) {
  std::vector<std::string> changes;
  for (const auto& [key, value] : before) {
    const auto now = after.find(key);
    if (now == after.end() || now->second == value) continue;
    changes.push_back(
        absl::StrCat(key, " was ", value, " and is ", now->second));
  }
  if (changes.empty()) return false;
  comparison.warnings.push_back(absl::StrCat(
      "The ", what, " differ: ", absl::StrJoin(changes, "; "), "."));
  return true;
}

// Another machine's best speed says nothing of how busy this one was.
void MakeSpeedsRelative(ProfileFile& file) {
  for (Profile& profile : file.profiles) {
    if (!profile.pace || profile.pace->best == 0) continue;
    profile.pace->held /= std::exchange(profile.pace->best, 1);
    profile.pace->exchange = 0;
  }
}

std::string Names(const std::vector<Profile>& profiles) {
  return absl::StrJoin(profiles, ", ", [](std::string* out, const Profile& p) {
    *out += p.name;
  });
}

}  // namespace

absl::StatusOr<Comparison> CompareFiles(const std::string& old_path,
                                        const std::string& new_path,
                                        const CompareOptions& options) {
  STRIDER_ASSIGN_OR_RETURN(ProfileFile before, ReadProfileFile(old_path));
  STRIDER_ASSIGN_OR_RETURN(ProfileFile after, ReadProfileFile(new_path));
  // Only a profile from a GPU names one.
  for (ProfileFile* file : {&before, &after})
    file->machine.emplace("gpu", "none");
  Comparison comparison;
  if (WarnIfDifferent("machines", before.machine, after.machine, comparison)) {
    MakeSpeedsRelative(before);
    MakeSpeedsRelative(after);
  }
  WarnIfDifferent("settings", before.options, after.options, comparison);

  // Lone models are each other's match: a file's name may carry its version.
  const bool lone = before.profiles.size() == 1 && after.profiles.size() == 1;
  std::vector<Profile>& unmatched = before.profiles;
  for (const Profile& profile : after.profiles) {
    const auto partner = std::find_if(
        unmatched.begin(), unmatched.end(),
        [&](const Profile& old) { return lone || old.name == profile.name; });
    if (partner == unmatched.end()) {
      comparison.warnings.push_back(
          absl::StrCat("Only the new file has ", profile.name, "."));
      continue;
    }
    STRIDER_ASSIGN_OR_RETURN(comparison.models.emplace_back(),
                             CompareProfiles(*partner, profile, options));
    unmatched.erase(partner);
  }
  if (comparison.models.empty()) {
    return Invalid("the files have no model in common: ", old_path, " has ",
                   Names(unmatched), ", and ", new_path, " has ",
                   Names(after.profiles));
  }
  if (!unmatched.empty()) {
    comparison.warnings.push_back(
        absl::StrCat("Only the old file has ", Names(unmatched), "."));
  }
  return comparison;
}

}  // namespace strider::report
