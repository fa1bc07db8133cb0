// The flags of `strider observe`.

#include <memory>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/match.h"
#include "strider/cli/command.h"
#include "strider/cli/observe/observe.h"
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

}  // namespace

Command DefineObserve(CLI::App& app) {
  auto flags = std::make_shared<ObserveFlags>();
  // An empty value, as from an unset shell variable, would pass for no flag.
  const auto add = [&](const char* name, auto& value, const char* type,
                       const std::string& help) {
    app.add_option(name, value, help)
        ->type_name(type)
        ->check([](const std::string& text) {
          return std::string(text.empty() ? "the value is empty" : "");
        });
  };
  add("files", flags->files, "FILE.npy", "Float arrays, each one batch");
  add("--observer", flags->observer, "NAME",
      Names(kObserverKinds) + "\nWithout it, compares the per-tensor ones");
  add("--dtype", flags->dtype, "NAME",
      Names(kQuantizedDTypes) + " (default quint8)");
  add("--qscheme", flags->qscheme, "NAME",
      Names(kQSchemes) + " (default affine)");
  // add_flag() would set it to false when it is absent.
  app.add_flag_function(
      "--reduce-range",
      [flags](int64_t count) { flags->reduce_range = count > 0; },
      "Use half the range of integers");
  add("--quant-min", flags->quant_min, "N", "The least integer to use");
  add("--quant-max", flags->quant_max, "N", "The greatest integer to use");
  add("--eps", flags->eps, "X", "The least scale (default 2^-23)");
  add("--averaging-constant", flags->averaging_constant, "X",
      "A new batch's weight in a moving average (default 0.01)");
  add("--ch-axis", flags->ch_axis, "N",
      "The axis of the channels; -1 is the last (default 0)");
  add("--bins", flags->bins, "N", "Bins in the histogram (default 2048)");
  add("--percentile", flags->percentile, "P",
      "Keep percentiles 100 - P to P (default 99.99)");
  add("--load", flags->load, "STATE",
      "Continue from a saved state, or from several merged");
  add("--save", flags->save, "STATE", "Save the state as JSON");
  add("--format", flags->format, "NAME", "table|json (default table)");
  add("--threads", flags->threads, "N", "Threads (default one for each CPU)");
  return [&app, flags] { return Observe(WithBatchesSorted(app, *flags)); };
}

}  // namespace strider::cli
