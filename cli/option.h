#ifndef STRIDER_CLI_OPTION_H_
#define STRIDER_CLI_OPTION_H_

#include <string>

#include "CLI/CLI.hpp"

namespace strider::cli {

// Declares a flag that takes a value, and refuses an empty one: coming from an
// unset shell variable, that would pass for no flag.
template <typename Value>
CLI::Option* AddOption(CLI::App& app, const char* name, Value& value,
                       const char* type, const std::string& help) {
  return app.add_option(name, value, help)
      ->type_name(type)
      ->check([](const std::string& text) {
        return std::string(text.empty() ? "the value is empty" : "");
      });
}

template <typename Count>
void AddThreads(CLI::App& app, Count& threads) {
  AddOption(app, "--threads", threads, "N",
            "Threads (default one for each CPU)");
}

}  // namespace strider::cli

#endif  // STRIDER_CLI_OPTION_H_
