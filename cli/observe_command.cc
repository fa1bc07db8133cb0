// The flags of `strider observe`.

#include <memory>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "strider/cli/command.h"
#include "strider/cli/observe/observe.h"
#include "strider/cli/option.h"
#include "strider/observers/catalog.h"

namespace strider::cli {
namespace {

// In `--load a.json b.npy`, the list takes b.npy too. This hands such batches
// back, in the order in which they were typed.
ObserveFlags WithBatchesSorted(const CLI::App& app, const ObserveFlags& typed) {
  ObserveFlags flags = typed;
  flags.files.clear();
  flags.load.clear();
  auto file = typed.files.begin();
  auto state = typed.load.begin();
  for (const CLI::Option* option : app.parse_order()) {
    if (option->get_positional() && file != typed.files.end()) {
      flags.files.push_back(*file++);
    } else if (option->check_lname("load") && state != typed.load.end()) {
      const bool batch = absl::EndsWithIgnoreCase(*state, ".npy");
      (batch ? flags.files : flags.load).push_back(*state++);
    }
  }
  return flags;
}

// Names are taken in any case, as by the other subcommands.
template <typename Value>
void AddName(CLI::App& app, const char* flag, Value& value,
             const std::string& help) {
  AddOption(app, flag, value, "NAME", help)
      ->transform(
          [](const std::string& name) { return absl::AsciiStrToLower(name); });
}

}  // namespace

Command DefineObserve(CLI::App& app) {
  auto flags = std::make_shared<ObserveFlags>();
  AddOption(app, "files", flags->files, "FILE.npy",
            "Float arrays, each one batch");
  AddName(app, "--observer", flags->observer,
          Names(kObserverKinds) + "\nWithout it, compares the per-tensor ones");
  AddName(app, "--dtype", flags->dtype,
          Names(kQuantizedDTypes) + " (default quint8)");
  AddName(app, "--qscheme", flags->qscheme,
          Names(kQSchemes) + " (default affine)");
  // add_flag() would set it to false when it is absent.
  app.add_flag_function(
      "--reduce-range",
      [flags](int64_t count) { flags->reduce_range = count > 0; },
      "Use half the range of integers");
  AddOption(app, "--quant-min", flags->quant_min, "N",
            "The least integer to use");
  AddOption(app, "--quant-max", flags->quant_max, "N",
            "The greatest integer to use");
  AddOption(app, "--eps", flags->eps, "X", "The least scale (default 2^-23)");
  AddOption(app, "--averaging-constant", flags->averaging_constant, "X",
            "A new batch's weight in a moving average (default 0.01)");
  AddOption(app, "--ch-axis", flags->ch_axis, "N",
            "The axis of the channels; -1 is the last (default 0)");
  AddOption(app, "--bins", flags->bins, "N",
            "Bins in the histogram (default 2048)");
  AddOption(app, "--percentile", flags->percentile, "P",
            "Keep percentiles 100 - P to P (default 99.99)");
  AddOption(app, "--load", flags->load, "STATE",
            "Continue from a saved state, or from several merged");
  AddOption(app, "--save", flags->save, "STATE", "Save the state as JSON");
  AddName(app, "--format", flags->format, "table|json (default table)");
  AddThreads(app, flags->threads);
  return [&app, flags] { return Observe(WithBatchesSorted(app, *flags)); };
}

}  // namespace strider::cli
