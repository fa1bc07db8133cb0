#include <deque>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strider/report/compare/parts.h"

namespace strider::report {
namespace {

using model::Measurement;
using model::Row;
using Side = std::optional<Row> Match::*;

constexpr int kNone = -1;

// The model's own row is compared as the total, whatever its name.
std::vector<Row> WithoutTheModel(std::vector<Row> rows) {
  std::erase_if(rows, [](const Row& row) { return row.depth == 0; });
  return rows;
}

// For each new row, the index of the old one or kNone.
std::vector<int> FindPartners(const std::vector<Row>& old_rows,
                              const std::vector<Row>& new_rows) {
  std::vector<int> partners(new_rows.size(), kNone);
  std::vector<bool> taken(old_rows.size());
  for (const bool alike : {true, false}) {
    const auto key = [&](const Row& row) {
      return std::pair(row.name, alike ? row.type + " " + InputsText(row) : "");
    };
    std::map<std::pair<std::string, std::string>, std::deque<int>> waiting;
    for (int i = 0; i < std::ssize(old_rows); ++i) {
      if (!taken[i]) waiting[key(old_rows[i])].push_back(i);
    }
    for (size_t i = 0; i < new_rows.size(); ++i) {
      std::deque<int>& candidates = waiting[key(new_rows[i])];
      if (partners[i] != kNone || candidates.empty()) continue;
      partners[i] = candidates.front();
      taken[partners[i]] = true;
      candidates.pop_front();
    }
  }
  return partners;
}

void MoveTimes(Measurement& from, Measurement& to) {
  for (const auto time : {&Measurement::lat, &Measurement::lat_min,
                          &Measurement::lat_q1, &Measurement::lat_q3}) {
    to.*time += std::exchange(from.*time, 0);
  }
}

// Where a layer is fused on one side only, fuses its time on the other too.
void FuseAlike(Side fused, Side apart, std::vector<Match>& matches) {
  // Of several hosts of one name, the latest, or the first if none came yet.
  std::map<std::string, Match*> hosts;
  for (Match& match : matches) {
    if (match.*fused) hosts.emplace((match.*fused)->name, &match);
  }
  for (Match& match : matches) {
    if (!(match.*fused)) continue;
    const std::string& host_name = (match.*fused)->measured->fused_into;
    if (host_name.empty()) hosts[(match.*fused)->name] = &match;
    const auto host = hosts.find(host_name);
    if (host_name.empty() || host == hosts.end() || host->second == &match ||
        !(match.*apart) || !(host->second->*apart)) {
      continue;
    }
    MoveTimes(*(match.*apart)->measured, *(host->second->*apart)->measured);
  }
}

}  // namespace

std::vector<Match> MatchRows(const std::vector<Row>& old_rows,
                             const std::vector<Row>& new_rows) {
  const std::vector<Row> before = WithoutTheModel(old_rows);
  const std::vector<Row> after = WithoutTheModel(new_rows);
  const std::vector<int> partners = FindPartners(before, after);
  const auto numbered = [](const Row& row, std::map<std::string, int>& seen) {
    const int number = ++seen[row.name];
    return number == 1 ? row.name : absl::StrCat(row.name, " #", number);
  };
  std::vector<Match> matches;
  std::vector<bool> kept(before.size());
  std::map<std::string, int> seen;
  for (size_t i = 0; i < after.size(); ++i) {
    matches.push_back({.name = numbered(after[i], seen), .new_row = after[i]});
    if (partners[i] == kNone) continue;
    matches.back().old_row = before[partners[i]];
    kept[partners[i]] = true;
  }
  seen.clear();
  for (size_t i = 0; i < before.size(); ++i) {
    const std::string name = numbered(before[i], seen);
    if (!kept[i]) matches.push_back({.name = name, .old_row = before[i]});
  }
  FuseAlike(&Match::old_row, &Match::new_row, matches);
  FuseAlike(&Match::new_row, &Match::old_row, matches);
  return matches;
}

std::string InputsText(const Row& row) {
  return absl::StrJoin(row.in_shapes, ", ",
                       [](std::string* out, const std::optional<Shape>& shape) {
                         *out += shape ? shape->ToString() : "?";
                       });
}

}  // namespace strider::report
