#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "strider/report/compare/parts.h"

namespace strider::report {
namespace {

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
constexpr Allowance kForLayer = {.least = 0.06, .apart = 0.25};

// Threads count as apart from this ratio of exchanges on.
constexpr double kSlowerExchange = 1.5;
// A kernel can lose this much more than the probe's loops do.
constexpr double kSensitivity = 1.5;
// For a profile without a pace.
constexpr double kUnknownMachine = 0.03;
// Fewer runs have no spread to speak of.
constexpr int kFewestRuns = 5;
constexpr double kNoiseOfFewRuns = 0.25;
// Smaller layers are too many, and too short, for none to stray by chance.
constexpr double kLeastShare = 0.02;
constexpr size_t kFewestPeers = 5;
// A lower share of the machine's best speed is worth a warning.
constexpr double kUndisturbed = 0.9;
// Below this share, threads take turns with other programs. Then it is luck
// which layers ever ran undisturbed, however the other profile fared.
constexpr double kOverloaded = 2.0 / 3;

double Fastest(const Row& row) { return row.measured->lat_min; }

// Fastest runs repeat to within half their distance from the quartile.
double SpreadOf(const Row& row) {
  return Fastest(row) > 0 ? (row.measured->lat_q1 / Fastest(row) - 1) / 2 : 0;
}

// The slowdown that nine in ten do not exceed.
double CommonSlowdown(std::vector<double> ratios) {
  std::sort(ratios.begin(), ratios.end());
  return ratios[std::lround(0.9 * (ratios.size() - 1))] - 1;
}

}  // namespace

Judge::Side::Side(const Profile& own, const Profile& other) : profile(own) {
  if (!own.pace) return;
  const model::Pace& theirs = other.pace ? *other.pace : *own.pace;
  share_of_best = own.pace->held / std::max(own.pace->best, theirs.best);
  // The other's fastest run was at the speed that it held or, if it was very
  // uneven, near its best.
  const double speed = std::max(theirs.held, 0.95 * theirs.best);
  handicap = std::max(0.0, speed / own.pace->held - 1);
  apart = own.pace->exchange > 0 &&
          theirs.exchange > kSlowerExchange * own.pace->exchange;
}

Judge::Judge(const Profile& before, const Profile& after, double threshold)
    : before_(before, after), after_(after, before), threshold_(threshold) {}

Change Judge::OnTotal() const {
  return Compare(before_.profile.total, after_.profile.total, /*is_total=*/true,
                 {});
}

bool Judge::IsSignificant(const Row& was, const Row& is) const {
  return Fastest(was) >= kLeastShare * Fastest(before_.profile.total) ||
         Fastest(is) >= kLeastShare * Fastest(after_.profile.total);
}

Change Judge::OnLayer(const Row& was, const Row& is,
                      std::vector<double> peers) const {
  Change change = Compare(was, is, /*is_total=*/false, std::move(peers));
  if (!IsSignificant(was, is)) change.verdict = Verdict::kMinor;
  return change;
}

Change Judge::Compare(const Row& was, const Row& is, bool is_total,
                      std::vector<double> peers) const {
  // Noise only adds time, so only the slower side can have it to blame.
  const bool slower = Fastest(is) > Fastest(was);
  const Side& side = slower ? after_ : before_;
  const Side& other = slower ? before_ : after_;
  const Allowance& allowance = is_total ? kForTotal : kForLayer;

  double machine = side.profile.pace && other.profile.pace
                       ? kSensitivity * side.handicap
                       : std::max(side.handicap, kUnknownMachine);
  if (side.apart) machine += allowance.apart;
  if (side.share_of_best < kOverloaded) {
    machine = kSensitivity * (1 / side.share_of_best - 1);
  } else if (peers.size() >= kFewestPeers) {
    // That is what the machine may have done. These show what it did.
    for (double& ratio : peers) ratio = slower ? ratio : 1 / ratio;
    machine =
        std::clamp(CommonSlowdown(std::move(peers)), -other.handicap, machine);
  }
  const double least =
      side.profile.runs < kFewestRuns ? kNoiseOfFewRuns : allowance.least;
  const double noise =
      std::max(0.0, std::max(least, SpreadOf(slower ? is : was)) + machine);

  const double change = std::abs(Fastest(is) - Fastest(was));
  Verdict verdict = slower ? Verdict::kSlower : Verdict::kFaster;
  // One lucky run can set a layer's minimum; a real change moves its quartile
  // too.
  const double quartile = was.measured->lat_q1;
  const bool confirmed =
      is_total ||
      (is.measured->lat_q1 - quartile) * (slower ? 1 : -1) >
          quartile * (threshold_ + std::min(allowance.least, noise));
  if (!confirmed || change <= Fastest(was) * (threshold_ + noise))
    verdict = Verdict::kUnclear;
  if (change <= Fastest(was) * threshold_) verdict = Verdict::kSame;
  return {.old_ms = Fastest(was),
          .new_ms = Fastest(is),
          .noise = noise,
          .verdict = verdict};
}

std::vector<std::string> Judge::Warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [which, side] :
       {std::pair("old", &before_), std::pair("new", &after_)}) {
    if (side->profile.runs < kFewestRuns) {
      warnings.push_back(absl::StrFormat(
          "The %s profile has %d of the %d runs that it takes to show its "
          "noise.",
          which, side->profile.runs, kFewestRuns));
    }
    if (side->apart) {
      warnings.push_back(absl::StrFormat(
          "The %s profile's threads ran on cores further apart, which can "
          "hide a layer's change. With --threads 1 that cannot happen.",
          which));
    }
    if (side->share_of_best < kUndisturbed) {
      warnings.push_back(absl::StrFormat(
          "The machine kept only %.0f%% of its best pace during the %s "
          "profile, which can hide a change: take that again.",
          100 * side->share_of_best, which));
    }
  }
  return warnings;
}

}  // namespace strider::report
