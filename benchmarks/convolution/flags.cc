#include "strider/benchmarks/convolution/flags.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strider/benchmarks/workloads/random_layers.h"
#include "strider/core/errors.h"
#include "strider/core/io/user_path.h"
#include "strider/core/status_macros.h"

namespace strider::bench {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();

// The flags that need more than a parser to become Flags.
struct Choices {
  std::optional<std::string> shape;
  int batch = 0;
  int only_batch = 0;
  std::string post = "none";
  std::string algorithm = "auto";
  std::string precision = "float32";
  std::string layout = "nhwc";
  bool layout_given = false;
  int seed = -1;
  std::string dtype = "float32";
  std::string backends = "native";
  int activation_bits = 0;
  bool profile = false;
  ProfileFlags profile_flags;
};

// Moves Google Benchmark's flags to `theirs`, and returns ours. It spells names
// with "_" and we with "-", but users may write either.
std::vector<std::string> SeparateFlags(
    const std::vector<std::string>& arguments,
    std::vector<std::string>& theirs) {
  std::vector<std::string> ours;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string flag = arguments[i];
    const size_t name_size = std::min(flag.find('='), flag.size());
    const auto respell = [&](char from, char to) {
      std::replace(flag.begin() + 2, flag.begin() + name_size, from, to);
    };
    if (flag.starts_with("--")) respell('_', '-');
    if (!flag.starts_with("--benchmark-") && !flag.starts_with("--v=")) {
      ours.push_back(flag);
      continue;
    }
    respell('-', '_');
    if (name_size == flag.size() && i + 1 < arguments.size() &&
        !arguments[i + 1].starts_with("--")) {
      absl::StrAppend(&flag, "=", arguments[++i]);
    }
    theirs.push_back(flag);
  }
  return ours;
}

// CLI11's own Range reads "010" as octal, and names no rule for "abc".
CLI::Validator Between(int min, int max) {
  return {[=](std::string& text) -> std::string {
            int value = 0;
            if (!absl::SimpleAtoi(text, &value) || value < min || value > max) {
              return absl::StrCat("\"", text, "\" is not a whole number from ",
                                  min, " to ", max);
            }
            text = absl::StrCat(value);
            return "";
          },
          ""};
}

std::string NamesOf(const std::vector<Backend>& backends) {
  return absl::StrJoin(backends, ", ", [](std::string* out, const Backend& b) {
    out->append(b.name);
  });
}

void Declare(CLI::App& app, const std::vector<Backend>& backends, Flags& flags,
             Choices& choices) {
  const auto number = [&](const char* name, int& value, int min, int max,
                          const char* help) {
    return app.add_option(name, value, help)->transform(Between(min, max));
  };
  const auto one_of = [&](const char* name, std::string& value,
                          std::vector<std::string> words, const char* help) {
    app.add_option(name, value, help)
        ->transform(CLI::IsMember(std::move(words), CLI::ignore_case))
        ->capture_default_str();
  };
  app.option_defaults()->take_last();
  CLI::Option* workload =
      app.add_option("--workload", flags.workload_name,
                     "A CSV file, or one of " +
                         absl::StrJoin(BuiltInWorkloads(), ", ") + ", random")
          ->capture_default_str();
  app.add_option("--shape", choices.shape,
                 "One layer: n,c,h,w,k,kh,kw[,sh,sw,ph,pw,dh,dw,groups] or "
                 "c=64,h=56,..., where d, kd, sd, pd, dd and transposed=1 may "
                 "be named too")
      ->excludes(workload);
  number("--seed", choices.seed, 0, kMaxInt,
         "Of --workload random; by default 0");
  number("--bs", choices.only_batch, 1, kMaxInt,
         "Keep only the rows with this batch size");
  number("--batch", choices.batch, 1, kMaxInt,
         "Run every row at this batch size");
  number("--threads", flags.threads, 0, 1024,
         "By default, or with 0, every usable CPU");
  app.add_option("--backend", choices.backends,
                 "A comma list of " + NamesOf(backends))
      ->capture_default_str();
  one_of("--post", choices.post, {"none", "relu", "add", "add_relu"},
         "What is fused after the bias");
  app.add_flag("--in-place", flags.settings.in_place,
               "The add's residual is the output itself");
  one_of("--layout", choices.layout, {"nhwc", "nchw"}, "Of the activations");
  one_of("--dtype", choices.dtype, {"float32", "float", "int8"},
         "The arithmetic");
  one_of("--algorithm", choices.algorithm,
         {"auto", "direct", "winograd", "strassen", "int16", "inner_product"},
         "Of the native backend");
  one_of("--precision", choices.precision, {"float32", "fast"},
         "With fast, floats may be multiplied in 16 bits");
  number("--act-bits", choices.activation_bits, 7, 8,
         "The bits that int8 inputs use: 7, or by default 8");
  app.add_option("--csv", flags.csv,
                 "Write a row for each layer and backend to this file");

  ProfileFlags& profile = choices.profile_flags;
  CLI::Option* profiling = app.add_flag(
      "--profile", choices.profile, "Then write a trace and print its summary");
  for (CLI::Option* option : {app.add_option("--profile-folder", profile.folder,
                                             "Where the trace goes"),
                              number("--wait", profile.wait, 0, 1'000'000,
                                     "Steps before the warm-up"),
                              number("--warmup", profile.warmup, 0, 1'000'000,
                                     "Steps that are recorded and discarded"),
                              number("--active", profile.active, 1, 1'000'000,
                                     "Steps in the trace")}) {
    option->needs(profiling)->capture_default_str();
  }
  app.footer(
      "Names may have - or _. Google Benchmark's flags work too, such as\n"
      "--benchmark_filter=REGEX, --benchmark_min_time=SECONDS,\n"
      "--benchmark_repetitions=N, --benchmark_format=json, "
      "--benchmark_out=FILE\n"
      "and --benchmark_list_tests. docs/benchmarks.md has the details.");
}

absl::Status ChooseSettings(const Choices& choices, Settings& settings) {
  settings.int8 = choices.dtype == "int8";
  settings.add = choices.post.starts_with("add");
  settings.relu = choices.post.ends_with("relu");
  if (choices.layout == "nchw") settings.layout = Layout::kContiguous;
  if (choices.algorithm == "direct") {
    settings.algorithm = ConvAlgorithm::kDirect;
  } else if (choices.algorithm == "winograd") {
    settings.algorithm = ConvAlgorithm::kWinograd;
  } else if (choices.algorithm == "strassen") {
    settings.algorithm = ConvAlgorithm::kStrassen;
  } else if (choices.algorithm == "int16") {
    settings.algorithm = ConvAlgorithm::kInt16;
  } else if (choices.algorithm == "inner_product") {
    settings.algorithm = ConvAlgorithm::kInnerProduct;
  }
  if (choices.precision == "fast") {
    if (settings.int8)
      return Invalid("--precision fast requires --dtype float32");
    settings.precision = Precision::kFast;
  } else if (settings.algorithm == ConvAlgorithm::kInt16) {
    return Invalid("--algorithm int16 requires --precision fast");
  }
  if (settings.in_place && !settings.add) {
    return Invalid("--in-place requires --post add or --post add_relu");
  }
  if (choices.activation_bits != 0) {
    if (!settings.int8) return Invalid("--act-bits requires --dtype int8");
    settings.activation_bits = choices.activation_bits;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Backend>> ChooseBackends(
    const std::string& list, const std::vector<Backend>& known) {
  std::vector<Backend> chosen;
  for (const absl::string_view word : absl::StrSplit(list, ',')) {
    const std::string name =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(word));
    const auto named = [&](const Backend& other) { return other.name == name; };
    const auto backend = absl::c_find_if(known, named);
    if (backend == known.end()) {
      return Invalid("--backend: \"", word, "\" is not one of ",
                     NamesOf(known));
    }
    if (backend->create == nullptr) {
      return Invalid("--backend: ", name, " is not linked; give Bazel ",
                     backend->build_flag, " to add it");
    }
    if (absl::c_any_of(chosen, named)) {
      return Invalid("--backend: ", name, " is listed twice");
    }
    chosen.push_back(*backend);
  }
  return chosen;
}

absl::Status ChooseLayers(const Choices& choices, Flags& flags) {
  std::vector<Layer>& layers = flags.workload.layers;
  const bool random = absl::EqualsIgnoreCase(flags.workload_name, "random");
  if (choices.seed >= 0 && !random)
    return Invalid("--seed requires --workload random");
  if (random) {
    const int seed = std::max(choices.seed, 0);
    layers = RandomLayers(seed);
    flags.workload_name = absl::StrCat("random, seed ", seed);
    for (Layer& layer : layers) {
      if (!choices.layout_given || !std::exchange(layer.contiguous, false))
        continue;
      layer.name = layer.DefaultName() + "_b";
    }
  } else if (choices.shape) {
    const absl::StatusOr<Layer> layer = ParseShape(*choices.shape);
    if (!layer.ok()) {
      return Invalid("--shape ", *choices.shape, ": ",
                     layer.status().message());
    }
    flags.workload_name = layer->name;
    layers = {*layer};
  } else {
    STRIDER_ASSIGN_OR_RETURN(flags.workload, LoadWorkload(flags.workload_name));
  }
  if (choices.only_batch != 0) {
    std::set<int64_t> sizes;
    for (const Layer& layer : layers) sizes.insert(layer.n);
    std::erase_if(layers,
                  [&](const Layer& l) { return l.n != choices.only_batch; });
    if (layers.empty()) {
      return Invalid("--bs ", choices.only_batch, " keeps no row of ",
                     flags.workload_name, ", whose batch sizes are ",
                     absl::StrJoin(sizes, ", "), "; --batch overrides them");
    }
  }
  if (choices.batch != 0) {
    for (Layer& layer : layers) layer.n = choices.batch;
  }
  return absl::OkStatus();
}

// Finds a mistyped path before the run, not minutes later.
absl::Status CheckCsvPath(const std::string& csv, const std::string& workload) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path folder = fs::path(csv).parent_path();
  if (csv.empty() || fs::is_directory(csv, error)) {
    return Invalid("--csv \"", csv, "\" must name a file");
  }
  if (!folder.empty() && !fs::is_directory(folder, error)) {
    return Invalid("--csv ", csv, ": there is no folder ", folder.string());
  }
  return CheckNotAnInput("--csv", csv, {workload});
}

}  // namespace

absl::StatusOr<Flags> ParseFlags(const std::vector<std::string>& arguments,
                                 const std::vector<Backend>& known_backends) {
  Flags flags;
  Choices choices;
  CLI::App app("Checks convolution layers against a reference, and times them.",
               "conv");
  Declare(app, known_backends, flags, choices);
  std::vector<std::string> ours =
      SeparateFlags(arguments, flags.benchmark_flags);
  absl::c_reverse(ours);  // CLI11 takes them from the back.
  app.allow_extras();     // Its own message would list them backwards.
  try {
    app.parse(ours);
  } catch (const CLI::CallForHelp&) {
    return Flags{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    return Invalid(error.what());
  }
  if (const std::vector<std::string> extra = app.remaining(); !extra.empty()) {
    return Invalid("unknown argument ", extra.front(),
                   "; --help lists the flags");
  }

  choices.layout_given = app.count("--layout") > 0;
  STRIDER_RETURN_IF_ERROR(ChooseSettings(choices, flags.settings));
  STRIDER_ASSIGN_OR_RETURN(flags.backends,
                           ChooseBackends(choices.backends, known_backends));
  STRIDER_RETURN_IF_ERROR(ChooseLayers(choices, flags));
  if (flags.csv) {
    STRIDER_RETURN_IF_ERROR(CheckCsvPath(*flags.csv, flags.workload_name));
  }
  for (absl::string_view flag : flags.benchmark_flags) {
    if (!absl::ConsumePrefix(&flag, "--benchmark_out=")) continue;
    STRIDER_RETURN_IF_ERROR(CheckNotAnInput(
        "--benchmark_out", std::string(flag), {flags.workload_name}));
  }
  if (choices.profile) flags.profile = choices.profile_flags;
  return flags;
}

}  // namespace strider::bench
