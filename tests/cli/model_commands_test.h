// The fixture of the commands that take models.

#ifndef STRIDER_TESTS_CLI_MODEL_COMMANDS_TEST_H_
#define STRIDER_TESTS_CLI_MODEL_COMMANDS_TEST_H_

#include <filesystem>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "strider/core/npy.h"
#include "tests/cli/command_test.h"

namespace strider::test {

// ReLU, a 4 to 4 convolution and batch norm on 1x4x8x8: 1 KiB a tensor.
inline constexpr char kSmall[] = "std_conv_3x3 -i 1x4x8x8 ";

class ModelCommandsTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    std::filesystem::create_symlink(std::filesystem::absolute("tests/cli/data"),
                                    folder() / "data");
  }

  std::string Small(const std::string& arguments) {
    return Text("profile " + (kSmall + arguments));
  }

  nlohmann::json Profile(const std::string& arguments) {
    return nlohmann::json::parse(Text("profile --format json " + arguments));
  }

  std::vector<float> Values(const char* name) {
    const Tensor tensor = ReadNpy(folder() / name).value();
    return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
  }
};

}  // namespace strider::test

#endif  // STRIDER_TESTS_CLI_MODEL_COMMANDS_TEST_H_
