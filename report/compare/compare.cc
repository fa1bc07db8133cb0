#include "strider/report/compare/compare.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strider/core/errors.h"
#include "strider/core/status_macros.h"
#include "strider/report/compare/parts.h"

namespace strider::report {
namespace {

using model::Profile;
using model::Row;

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
  return Invalid("the ", which, " profile of ", profile.name, " ", fault);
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

// New time over old, for the significant layers that ran in both profiles.
using Ratios = std::vector<std::pair<const Match*, double>>;

Ratios RatiosOf(const std::vector<Match>& matches, const Judge& judge) {
  Ratios ratios;
  for (const Match& match : matches) {
    if (!match.old_row || !match.new_row ||
        !judge.IsSignificant(*match.old_row, *match.new_row)) {
      continue;
    }
    const double was = match.old_row->measured->lat_min;
    const double is = match.new_row->measured->lat_min;
    if (was > 0 && is > 0) ratios.emplace_back(&match, is / was);
  }
  return ratios;
}

Change ChangeOf(const Match& match, const Judge& judge, const Ratios& ratios) {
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
  std::vector<double> peers;
  for (const auto& [peer, ratio] : ratios) {
    if (peer != &match) peers.push_back(ratio);
  }
  Change change =
      judge.OnLayer(*match.old_row, *match.new_row, std::move(peers));
  change.name = match.name;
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
    return Invalid("threshold is ", options.threshold,
                   " but must be finite and at least 0");
  }
  STRIDER_RETURN_IF_ERROR(CheckTimed("old", old_profile));
  STRIDER_RETURN_IF_ERROR(CheckTimed("new", new_profile));
  const Judge judge(old_profile, new_profile, options.threshold);
  ModelComparison result = {.total = judge.OnTotal(),
                            .warnings = judge.Warnings()};
  result.total.name = new_profile.name;
  const std::vector<Match> matches =
      MatchRows(old_profile.layers, new_profile.layers);
  const Ratios ratios = RatiosOf(matches, judge);
  for (const Match& match : matches) {
    result.layers.push_back(ChangeOf(match, judge, ratios));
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
  return result;
}

}  // namespace strider::report
