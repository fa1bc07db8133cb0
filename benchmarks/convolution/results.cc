#include "strider/benchmarks/convolution/results.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strider/core/status_macros.h"
#include "strider/core/text/text.h"
#include "strider/measure/statistics.h"
#include "strider/report/table.h"

namespace strider::bench {
namespace {

// One backend on a layer, or on the whole network.
struct Score {
  std::string backend;
  std::string kernel;
  double seconds = 0;  // The median.
  double spread = 0;
  double error = 0;
  bool correct = true;
  std::string gpu;  // Of which the CPU's peak says nothing.
};

// A layer, or the whole network.
struct Group {
  std::string name;
  Cell batch;
  int64_t count = 0;
  double operations = 0;
  std::vector<Score> scores;

  double Rate(size_t i) const { return operations / scores[i].seconds; }
  double SpeedUpOver(size_t i) const { return Rate(0) / Rate(i); }
};

std::vector<Group> GroupsOf(const Results& results) {
  std::vector<Group> groups;
  for (const auto& [layer, backends] : results.layers) {
    groups.push_back(
        {layer.name, Cell::Integer(layer.n), layer.count, layer.operations()});
    for (const Measurement& m : backends) {
      groups.back().scores.push_back({m.backend, m.kernel, Median(m.seconds),
                                      RelativeSpread(m.seconds), m.error,
                                      m.correct, m.gpu});
    }
  }
  return groups;
}

// Its spread is the layers' weighted by time, and its error their worst.
Group TotalOf(const std::vector<Group>& layers) {
  Group total = {.name = "total"};
  for (const Group& layer : layers) {
    total.count += layer.count;
    total.operations += static_cast<double>(layer.count) * layer.operations;
  }
  for (size_t i = 0; i < layers[0].scores.size(); ++i) {
    Score sum = {.backend = layers[0].scores[i].backend,
                 .gpu = layers[0].scores[i].gpu};
    for (const Group& layer : layers) {
      const Score& score = layer.scores[i];
      const double seconds = static_cast<double>(layer.count) * score.seconds;
      sum.seconds += seconds;
      sum.spread += seconds * score.spread;
      sum.error = std::max(sum.error, score.error);
      sum.correct &= score.correct;
    }
    sum.spread /= sum.seconds;
    total.scores.push_back(sum);
  }
  return total;
}

std::string Percent(double share) {
  return absl::StrFormat("%.0f%%", 100 * share);
}

std::string ErrorText(const Score& score, bool int8) {
  if (!int8) return absl::StrFormat("%.0e", score.error);
  return score.correct ? absl::StrCat(score.error) : "WRONG";
}

std::vector<Column> TextColumns(const std::vector<Score>& scores, bool int8) {
  std::vector<Column> columns = {{"layer", Align::kLeft},
                                 {"n"},
                                 {"count"},
                                 {"backend", Align::kLeft},
                                 {"kernel", Align::kLeft},
                                 {"ms"},
                                 {"+-"},
                                 {int8 ? "GOP/s" : "GFLOP/s"},
                                 {"peak"},
                                 {"error"}};
  for (size_t i = 1; i < scores.size(); ++i) {
    columns.push_back({"vs " + scores[i].backend});
  }
  return columns;
}

Table::Row TextRow(const Group& group, size_t i, const Results& results) {
  const Score& score = group.scores[i];
  Table::Row row = {
      i == 0 ? group.name : Cell(),
      i == 0 ? group.batch : Cell(),
      i == 0 ? Cell::Integer(group.count) : Cell(),
      score.backend,
      score.kernel,
      Cell::Fixed(score.seconds * 1e3, 3),
      Percent(score.spread),
      Cell::Fixed(group.Rate(i) / 1e9, 1),
      score.gpu.empty() ? Percent(group.Rate(i) / results.peak) : Cell(),
      ErrorText(score, results.int8)};
  for (size_t other = 1; other < group.scores.size(); ++other) {
    row.push_back(i == 0 ? absl::StrFormat("%.2fx", group.SpeedUpOver(other))
                         : Cell());
  }
  return row;
}

// The slowest layers of a long workload are listed again.
constexpr size_t kWorstListed = 10;

std::string NotesOn(size_t i, const std::vector<Group>& layers,
                    const Group& total) {
  double log_sum = 0;
  double lowest = INFINITY;
  int wrong = 0;
  for (const Group& layer : layers) {
    log_sum += std::log(layer.SpeedUpOver(i));
    lowest = std::min(lowest, layer.SpeedUpOver(i));
    if (!layer.scores[i].correct) ++wrong;
  }
  const Score& score = total.scores[i];
  std::string notes;
  if (!score.gpu.empty()) {
    absl::StrAppend(&notes, score.backend, " ran on ", score.gpu,
                    ", timed with device events and without copies.\n");
  }
  if (i > 0) {
    absl::StrAppendFormat(
        &notes,
        "%s vs %s: %.3fx in total, geometric mean %.3fx, lowest %.3fx.\n",
        total.scores[0].backend, score.backend, total.SpeedUpOver(i),
        std::exp(log_sum / static_cast<double>(layers.size())), lowest);
  }
  if (i > 0 && layers.size() > 4 * kWorstListed) {
    std::vector<const Group*> worst;
    worst.reserve(layers.size());
    for (const Group& layer : layers) worst.push_back(&layer);
    std::ranges::sort(
        worst, {}, [&](const Group* layer) { return layer->SpeedUpOver(i); });
    for (const Group* layer : absl::MakeSpan(worst).first(kWorstListed)) {
      absl::StrAppendFormat(&notes, "  %.2fx  %s  %s\n", layer->SpeedUpOver(i),
                            TerminalSafe(layer->name), layer->scores[0].kernel);
    }
  }
  if (wrong > 0) {
    absl::StrAppendFormat(
        &notes, "%s is WRONG on %d of %d layers, by up to %g steps of 255.\n",
        score.backend, wrong, layers.size(), score.error);
  }
  return notes;
}

}  // namespace

absl::StatusOr<std::string> ResultsAsText(const Results& results) {
  const std::vector<Group> layers = GroupsOf(results);
  const Group total = TotalOf(layers);
  Table table(TextColumns(total.scores, results.int8));
  std::vector<Group> groups = layers;
  groups.push_back(total);
  for (const Group& group : groups) {
    for (size_t i = 0; i < group.scores.size(); ++i) {
      STRIDER_RETURN_IF_ERROR(table.AddRow(TextRow(group, i, results)));
    }
  }
  std::string notes;
  for (size_t i = 0; i < total.scores.size(); ++i) {
    notes += NotesOn(i, layers, total);
  }
  return absl::StrFormat(
      "Measured peak: %.1f %s. Times are medians. The error is %s.\n\n%s%s%s",
      results.peak / 1e9, results.int8 ? "GOP/s" : "GFLOP/s",
      results.int8 ? "the largest, in steps, against an int64 reference"
                   : "relative L2, against a float64 reference",
      RenderText(table), notes.empty() ? "" : "\n", notes);
}

absl::StatusOr<std::string> ResultsAsCsv(const Results& results) {
  Table table({{"name"},
               {"count"},
               {"backend"},
               {"kernel"},
               {"ms"},
               {"gflops"},
               {"error"},
               {"correct"},
               {"spread"},
               {"peak_share"},
               {"n"}});
  for (const Group& layer : GroupsOf(results)) {
    for (size_t i = 0; i < layer.scores.size(); ++i) {
      const Score& score = layer.scores[i];
      STRIDER_RETURN_IF_ERROR(table.AddRow(
          {layer.name, Cell::Integer(layer.count), score.backend, score.kernel,
           Cell::Significant(score.seconds * 1e3, 6),
           Cell::Significant(layer.Rate(i) / 1e9, 6),
           Cell::Significant(score.error, 3), score.correct ? "true" : "false",
           Cell::Fixed(score.spread, 4),
           score.gpu.empty() ? Cell::Fixed(layer.Rate(i) / results.peak, 4)
                             : Cell(),
           layer.batch}));
    }
  }
  return RenderCsv(table);
}

}  // namespace strider::bench
