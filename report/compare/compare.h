// Tells a change in a model's speed from the noise of measuring it.
//
//   absl::StatusOr<Comparison> result = CompareFiles("old.json", "new.json");
//   if (result.ok() && result->regressed()) ...
//
// It compares fastest runs, because a busy machine only ever adds time, and
// judges from each profile how far its fastest run may be from an undisturbed
// one. docs/comparing-profiles.md has the rule.

#ifndef STRIDER_REPORT_COMPARE_COMPARE_H_
#define STRIDER_REPORT_COMPARE_COMPARE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strider/model/profile.h"

namespace strider::report {

struct CompareOptions {
  double threshold = 0.05;  // The slowdown to tolerate: 0.05 is 5%.
};

enum class Verdict {
  kSame,     // Within the threshold.
  kUnclear,  // Beyond it, but by no more than the noise.
  kSlower,   // A regression.
  kFaster,
  kMinor,  // Too small a share of the model's time to be judged.
  kAdded,
  kRemoved,
};

// Of a model, a module or a layer.
struct Change {
  std::string name;  // The second row of a name is "name #2".
  // The fastest runs. Absent from the profile that lacks the row.
  std::optional<double> old_ms;
  std::optional<double> new_ms;
  double noise = 0;  // A fraction, like the threshold.
  Verdict verdict = Verdict::kSame;
  std::string note;  // What else changed, such as the kernel.
};

struct ModelComparison {
  Change total;
  std::vector<Change> layers;  // In the new order, and then those removed.
  std::vector<std::string> warnings;  // Sentences for the user.

  // Whether the total or any layer is kSlower.
  bool regressed() const;
};

struct Comparison {
  std::vector<ModelComparison> models;  // Those that both files have.
  std::vector<std::string> warnings;    // Such as that the machines differ.

  bool regressed() const;
};

// Both come from TimeModel() on one machine, best with patience_seconds.
absl::StatusOr<ModelComparison> CompareProfiles(
    const model::Profile& old_profile, const model::Profile& new_profile,
    const CompareOptions& options = {});

// Both come from `strider profile -t --format json`.
absl::StatusOr<Comparison> CompareFiles(const std::string& old_path,
                                        const std::string& new_path,
                                        const CompareOptions& options = {});

}  // namespace strider::report

#endif  // STRIDER_REPORT_COMPARE_COMPARE_H_
