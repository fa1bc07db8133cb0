#include "strider/report/compare/compare.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strider/core/status_macros.h"
#include "strider/report/compare/matching.h"

namespace strider::report {
namespace {

using model::Measurement;
using model::Profile;
using model::Row;

// These were chosen on a shared two-core machine, and tools/check_compare.py
// tests them on any other.

// The noise that no spread within one profile shows. Over a whole model, that
// of its layers partly cancels.
struct Allowance {
  // Each process gets other pages of memory, and so other cache conflicts.
  double least;
  // For threads on cores that share less cache than in the other profile, which
  // can last for minutes, and slows the layers with large activations.
  double apart;
};
constexpr Allowance kForTotal = {.least = 0.02, .apart = 0.08};
constexpr Allowance kForLayer = {.least = 0.06, .apart = 0.16};
constexpr double kSlowerExchange =
    1.5;  // Threads are apart from this ratio on.
// For a profile that cannot say whether the machine was busy throughout.
constexpr double kUnknownHandicap = 0.03;
constexpr double kNearItsBest = 0.95;
// Fewer runs have no spread to speak of.
constexpr int kFewestRuns = 5;
constexpr double kNoiseOfFewRuns = 0.25;
// Smaller layers are too many, and too short, for none to stray by chance.
constexpr double kLeastShare = 0.02;
// A lower share of the best pace is worth a warning.
constexpr double kCalm = 0.9;

// What is known of the circumstances of one profile, beside another.
struct Conditions {
  Conditions(const Profile& own, const Profile& other) : runs(own.runs) {
    if (!own.pace) return;
    const model::Pace& rival = other.pace ? *other.pace : *own.pace;
    share_of_best = own.pace->held / std::max(own.pace->best, rival.best);
    // The other's fastest run was at the pace that it held or, if it was very
    // uneven, near its best.
    const double pace = std::max(rival.held, kNearItsBest * rival.best);
    handicap = std::max(0.0, pace / own.pace->held - 1);
    apart = own.pace->exchange > 0 &&
            rival.exchange > kSlowerExchange * own.pace->exchange;
  }

  // How much of the fastest run's time the other profile may have been spared.
  double NoiseOf(const Measurement& times, const Allowance& allowance) const {
    // Fastest runs repeat to within half their distance from the quartile.
    const double spread =
        times.lat_min > 0 ? (times.lat_q1 / times.lat_min - 1) / 2 : 0;
    return std::max(runs < kFewestRuns ? kNoiseOfFewRuns : allowance.least,
                    spread) +
           handicap + (apart ? allowance.apart : 0);
  }

  int runs;
  double share_of_best = 1;
  double handicap = kUnknownHandicap;  // By how much the machine was slower.
  bool apart = false;
};

class Judge {
 public:
  Judge(const Profile& before, const Profile& after, double threshold)
      : before_(before, after), after_(after, before), threshold_(threshold) {}

  Change Of(const std::string& name, const Row& old_row, const Row& new_row,
            const Allowance& allowance) const {
    const Measurement& was = *old_row.measured;
    const Measurement& is = *new_row.measured;
    const bool slower = is.lat_min > was.lat_min;
    // Noise only adds time, so only the slower side can have it to blame.
    const double noise = slower ? after_.NoiseOf(is, allowance)
                                : before_.NoiseOf(was, allowance);
    const double high = std::max(was.lat_min, is.lat_min);
    const double low = std::min(was.lat_min, is.lat_min);
    Verdict verdict = slower ? Verdict::kSlower : Verdict::kFaster;
    if (high <= low * (1 + threshold_ + noise)) verdict = Verdict::kUnclear;
    if (high <= low * (1 + threshold_)) verdict = Verdict::kSame;
    return {name, was.lat_min, is.lat_min, noise, verdict};
  }

  void Warn(std::vector<std::string>& warnings) const {
    for (const auto& [which, side] :
         {std::pair("old", before_), std::pair("new", after_)}) {
      if (side.runs < kFewestRuns) {
        warnings.push_back(absl::StrFormat(
            "The %s profile has %d of the %d runs that it takes to show its "
            "noise.",
            which, side.runs, kFewestRuns));
      }
      if (side.apart) {
        warnings.push_back(absl::StrFormat(
            "The %s profile's threads ran on cores further apart, which can "
            "hide a layer's change. With --threads 1 that cannot happen.",
            which));
      }
      if (side.share_of_best < kCalm) {
        warnings.push_back(absl::StrFormat(
            "The machine kept only %.0f%% of its best pace during the %s "
            "profile, which can hide a change: take that again.",
            100 * side.share_of_best, which));
      }
    }
  }

 private:
  Conditions before_;
  Conditions after_;
  double threshold_;
};

absl::Status CheckTimed(const char* which, const Profile& profile) {
  const auto timed = [](const Row& row) { return row.measured.has_value(); };
  const char* fault = nullptr;
  if (!timed(profile.total) || !(profile.total.measured->lat_min > 0) ||
      !std::all_of(profile.layers.begin(), profile.layers.end(), timed)) {
    fault = "has no times";
  } else if (const auto& pace = profile.pace;
             pace && !(pace->held > 0 && pace->held <= pace->best)) {
    fault = "must have held a pace above 0 and at most its best";
  }
  if (fault == nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the ", which, " profile of ", profile.name, " ", fault));
}

std::string Backends(const Profile& profile) {
  std::set<std::string> names;
  for (const Row& row : profile.layers) names.insert(row.measured->backend);
  names.erase("");
  return absl::StrJoin(names, " and ");
}

// A file may lack either.
bool Differ(const std::string& was, const std::string& is) {
  return !was.empty() && !is.empty() && was != is;
}

std::string NoteOn(const Row& old_row, const Row& new_row) {
  std::vector<std::string> notes;
  const auto add = [&](const std::string& was, const std::string& is) {
    if (Differ(was, is)) notes.push_back(absl::StrCat(was, " -> ", is));
  };
  add(old_row.type, new_row.type);
  add(InputsText(old_row), InputsText(new_row));
  add(old_row.measured->backend, new_row.measured->backend);
  add(old_row.measured->kernel, new_row.measured->kernel);
  return absl::StrJoin(notes, "; ");
}

Change ChangeOf(const Match& match, const Judge& judge, const Change& total) {
  if (!match.old_row) {
    return {.name = match.name,
            .new_ms = match.new_row->measured->lat_min,
            .verdict = Verdict::kAdded};
  }
  if (!match.new_row) {
    return {.name = match.name,
            .old_ms = match.old_row->measured->lat_min,
            .verdict = Verdict::kRemoved};
  }
  Change change =
      judge.Of(match.name, *match.old_row, *match.new_row, kForLayer);
  if (*change.old_ms < kLeastShare * *total.old_ms &&
      *change.new_ms < kLeastShare * *total.new_ms) {
    change.verdict = Verdict::kMinor;
  }
  change.note = NoteOn(*match.old_row, *match.new_row);
  return change;
}

}  // namespace

bool ModelComparison::regressed() const {
  const auto slower = [](const Change& change) {
    return change.verdict == Verdict::kSlower;
  };
  return slower(total) || std::any_of(layers.begin(), layers.end(), slower);
}

bool Comparison::regressed() const {
  return std::any_of(models.begin(), models.end(),
                     [](const auto& model) { return model.regressed(); });
}

absl::StatusOr<ModelComparison> CompareProfiles(const Profile& old_profile,
                                                const Profile& new_profile,
                                                const CompareOptions& options) {
  if (!(options.threshold >= 0) || std::isinf(options.threshold)) {
    return absl::InvalidArgumentError(
        absl::StrCat("threshold is ", options.threshold,
                     " but must be finite and at least 0"));
  }
  STRIDER_RETURN_IF_ERROR(CheckTimed("old", old_profile));
  STRIDER_RETURN_IF_ERROR(CheckTimed("new", new_profile));
  const Judge judge(old_profile, new_profile, options.threshold);
  ModelComparison result = {.total =
                                judge.Of(new_profile.name, old_profile.total,
                                         new_profile.total, kForTotal)};
  for (const Match& match : MatchRows(old_profile.layers, new_profile.layers)) {
    result.layers.push_back(ChangeOf(match, judge, result.total));
  }
  const auto warn = [&](const char* what, const std::string& was,
                        const std::string& is) {
    if (!Differ(was, is)) return;
    result.warnings.push_back(
        absl::StrCat("The ", what, " was ", was, " and is ", is, "."));
  };
  warn("model", old_profile.name, new_profile.name);
  warn("input", InputsText(old_profile.total), InputsText(new_profile.total));
  warn("backend", Backends(old_profile), Backends(new_profile));
  judge.Warn(result.warnings);
  return result;
}

}  // namespace strider::report
