#include "strider/cli/common/command.h"

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"

namespace strider::cli {

void AddOption(CLI::App& app, const char* name, Destination value,
               const char* type, const std::string& help, OptionRules rules) {
  CLI::Option* option = std::visit(
      [&](auto* typed) { return app.add_option(name, *typed, help); }, value);
  option->type_name(type)->required(rules.required);
  option->check([](const std::string& text) {
    return std::string(text.empty() ? "the value is empty" : "");
  });
  if (rules.one_word) option->allow_extra_args(false);
  if (rules.any_case) {
    option->transform(
        [](const std::string& text) { return absl::AsciiStrToLower(text); });
  }
}

void AddFlag(CLI::App& app, const char* name, bool& value, const char* help) {
  app.add_flag(name, value, help);
}

// add_flag() would set it to false when it is absent.
void AddFlag(CLI::App& app, const char* name, std::optional<bool>& value,
             const char* help) {
  app.add_flag_function(
      name, [&value](int64_t count) { value = count > 0; }, help);
}

void AddThreads(CLI::App& app, Destination threads) {
  AddOption(app, "--threads", threads, "N",
            "Threads (default one for each CPU)");
}

void RequireAnyOf(CLI::App& app, std::vector<std::string> names) {
  app.callback([&app, names = std::move(names)] {
    for (const std::string& name : names) {
      if (app.count(name) > 0) return;
    }
    throw CLI::RequiredError(absl::StrJoin(names, " or "));
  });
}

void SetFooter(CLI::App& app, const char* text) { app.footer(text); }

std::vector<std::string> OptionsAsTyped(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.parse_order()) {
    names.push_back(option->get_name());
  }
  return names;
}

}  // namespace strider::cli
