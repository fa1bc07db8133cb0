// Runs the built command as a user would, in a folder of its own.

#ifndef STRIDER_TESTS_CLI_COMMAND_TEST_H_
#define STRIDER_TESTS_CLI_COMMAND_TEST_H_

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "strider/core/npy.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::test {

class CommandTest : public testing::Test {
 protected:
  struct Outcome {
    int exit_code;
    std::string out;
    std::string err;
  };

  void SetUp() override {
    std::filesystem::remove_all(folder_);
    std::filesystem::create_directories(folder_);
    std::filesystem::create_symlink(std::filesystem::absolute("cli/strider"),
                                    folder_ / "strider");
  }

  void Write(const char* name, const std::vector<float>& values,
             const Shape& shape) {
    ASSERT_OK(WriteNpy(folder_ / name, {values.data(), shape}));
  }

  std::string Contents(const char* name) {
    std::ostringstream contents;
    contents << std::ifstream(folder_ / name).rdbuf();
    return contents.str();
  }

  Outcome Shell(const std::string& command) {
    // NOLINTNEXTLINE(bugprone-command-processor): users have a shell too.
    const int status = std::system(
        ("cd '" + folder_.string() + "' && (" + command + ") >out 2>err")
            .c_str());
    return {WEXITSTATUS(status), Contents("out"), Contents("err")};
  }

  std::string Text(const std::string& arguments) {
    const Outcome outcome = Shell("./strider " + arguments);
    EXPECT_EQ(outcome.exit_code, 0) << arguments;
    EXPECT_EQ(outcome.err, "") << arguments;
    return outcome.out;
  }

  void ExpectRefusal(const std::string& arguments, const char* reason,
                     int exit_code = 1) {
    const auto [code, out, err] = Shell("./strider " + arguments);
    EXPECT_EQ(code, exit_code) << arguments;
    EXPECT_EQ(out, "") << arguments;
    EXPECT_THAT(err, testing::HasSubstr(reason));
    EXPECT_EQ(std::count(err.begin(), err.end(), '\n'), 1) << err;
  }

  const std::filesystem::path& folder() const { return folder_; }

 private:
  const std::filesystem::path folder_ =
      std::filesystem::path(testing::TempDir()) / "cli";
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_CLI_COMMAND_TEST_H_
