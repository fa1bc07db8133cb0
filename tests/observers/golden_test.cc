// Compares the observers with PyTorch's and with numpy.percentile.
// STRIDER_GOLDEN names another output of tools/make_observer_golden.py to use.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "strider/observers/catalog.h"
#include "strider/tests/observers/batches.h"

namespace strider {
namespace {

template <typename T>
std::vector<T> ParseList(std::string text) {
  std::replace(text.begin(), text.end(), ',', ' ');
  std::istringstream in(text);
  std::vector<T> values;
  for (T value; in >> value;) values.push_back(value);
  return values;
}

void SetOption(const std::string& key, const std::string& value,
               ObserverOptions& options) {
  if (key == "dtype") {
    options.dtype = Named(kQuantizedDTypes, "dtype", value).value();
  } else if (key == "qscheme") {
    options.qscheme = Named(kQSchemes, "qscheme", value).value();
  } else if (key == "reduce_range") {
    options.reduce_range = value == "1";
  } else if (key == "quant_min") {
    options.quant_min = std::stoi(value);
  } else if (key == "quant_max") {
    options.quant_max = std::stoi(value);
  } else if (key == "eps") {
    options.eps = std::stof(value);
  } else if (key == "averaging_constant") {
    options.averaging_constant = std::stof(value);
  } else if (key == "ch_axis") {
    options.ch_axis = std::stoi(value);
  } else if (key == "bins") {
    options.bins = std::stoi(value);
  } else {
    ASSERT_EQ(key, "percentile");
    options.percentile = std::stod(value);
  }
}

ObserverOptions ParseOptions(const std::string& text) {
  ObserverOptions options;
  for (const std::string& option : ParseList<std::string>(text)) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(option, '=');
    SetOption(parts.first, parts.second, options);
  }
  return options;
}

// How far one family of cases strays from its reference.
struct Tolerance {
  void Check(double error) {
    EXPECT_LE(error, limit) << unit;
    worst = std::max(worst, error);
    ++checks;
  }

  const char* unit;
  double limit;
  double worst = 0;
  int checks = 0;
};

TEST(GoldenTest, AgreesWithPyTorchAndNumPy) {
  Tolerance min_max = {"ulps in a min/max scale", 1};
  Tolerance histogram = {"of a histogram's scale", 0.002};
  Tolerance percentile = {"bins in a percentile", 1};
  const char* path = std::getenv("STRIDER_GOLDEN");
  std::ifstream file(path != nullptr ? path
                                     : "tests/observers/data/golden.txt");
  std::vector<test::Batch> batches;
  std::string data;
  size_t turn = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    ASSERT_EQ(words.size(), 4U) << line;
    if (words[0] == "data") {
      data = line;
      batches = test::DrawBatches(words[1], Shape(ParseList<int64_t>(words[2])),
                                  std::stoi(words[3]));
      continue;
    }
    SCOPED_TRACE(testing::Message() << data << ": " << line);
    const ObserverKind kind = Named(kObserverKinds, "kind", words[0]).value();
    // scan_test.cc shows that all contexts give the same state.
    std::vector<Context>& contexts = test::AllContexts();
    const Observer observer =
        test::Observed(kind, ParseOptions(words[1]), batches,
                       contexts[turn++ % contexts.size()]);

    if (kind == ObserverKind::kPercentile) {
      const ValueRange whole = observer.state().ranges.at(0);
      const double bin = std::max((whole.max - whole.min) / 2048, 1e-30F);
      const ValueRange range = observer.CalculateRanges().at(0);
      percentile.Check(std::abs(range.min - std::stof(words[2])) / bin);
      percentile.Check(std::abs(range.max - std::stof(words[3])) / bin);
      continue;
    }
    const std::vector<float> scales = ParseList<float>(words[2]);
    const std::vector<int> zero_points = ParseList<int>(words[3]);
    const std::vector<QParams> params = observer.CalculateQParams().params;
    ASSERT_EQ(params.size(), scales.size());
    for (size_t i = 0; i < params.size(); ++i) {
      if (kind == ObserverKind::kHistogram) {
        histogram.Check(std::abs(params[i].scale / scales[i] - 1));
        EXPECT_NEAR(params[i].zero_point, zero_points.at(i), 1);
      } else {
        min_max.Check(std::abs(std::bit_cast<int32_t>(params[i].scale) -
                               std::bit_cast<int32_t>(scales[i])));
        EXPECT_EQ(params[i].zero_point, zero_points.at(i));
      }
    }
  }
  for (const Tolerance& family : {min_max, histogram, percentile}) {
    EXPECT_GT(family.checks, 100) << family.unit;
    std::cout << "Worst of " << family.checks << ": " << family.worst << " "
              << family.unit << "\n";
  }
}

}  // namespace
}  // namespace strider
