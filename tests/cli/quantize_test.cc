#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "nlohmann/json.hpp"
#include "tests/cli/command_test.h"

namespace strider::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

constexpr char kQuantize[] = "quantize small.onnx -o int8.onnx --runs 1 ";

class QuantizeCommandTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    fs::copy("tests/model/quantized/float.onnx", folder() / "small.onnx");
    fs::copy("tests/model/quantized/images.npy", folder() / "images.npy");
    fs::create_directories(folder() / "photos/more");
  }

  void CopySample(const char* fixture, const char* to) {
    fs::copy(fs::path("tests/model/samples/data") / fixture, folder() / to);
  }
};

TEST_F(QuantizeCommandTest, WritesAModelThatRunsAndReportsInEachFormat) {
  CopySample("wide.png", "photos/wide.png");
  CopySample("grey.jpg", "photos/grey.jpg");
  std::ofstream(folder() / "photos/labels.txt") << "cat\n";
  Write("photos/a_table.npy", {1, 2}, {1, 2});
  const std::string data = "--data photos images.npy --mean 0.5 --skip side ";
  const std::string text = Text(kQuantize + data + "--report page.html");
  for (const char* part :
       {"calibrated on 5 samples", "speed-up", "skipped", "top-1 agreement",
        "photos/a_table.npy, photos/labels.txt"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_THAT(Contents("page.html"), HasSubstr("Conv+Add+Relu"));
  EXPECT_THAT(
      Text(kQuantize + data + "--format markdown --report - --observer MinMax"),
      HasSubstr("| Conv+Add+Relu"));
  EXPECT_THAT(
      Shell(std::string("./strider ") + kQuantize + data + "--format csv").out,
      HasSubstr("\nside,Conv,0,skipped,"));
  EXPECT_EQ(Text("run int8.onnx -i images.npy -o y.npy"), "");
  EXPECT_THAT(Text("profile int8.onnx -t --runs 1 --fields name,kernel"),
              HasSubstr("linear_i8"));
}

TEST_F(QuantizeCommandTest, EachImageFlagChangesTheCalibration) {
  CopySample("wide.png", "photos/wide.png");
  std::set<std::string> models;
  for (const char* flags : {"", "--fit Letterbox", "--fit stretch", "--bgr"}) {
    Text(std::string(kQuantize) + "--data photos " + flags);
    EXPECT_TRUE(models.insert(Contents("int8.onnx")).second) << flags;
  }
}

TEST_F(QuantizeCommandTest, LeadsWithTheVerdictAndTenLayers) {
  Write("x.npy", std::vector<float>(3 * 32 * 32, 0.5F), {1, 3, 32, 32});
  const std::string quantize =
      "quantize resnet18 -i 1x3x32x32 --data x.npy -o r.onnx --runs 0 ";
  const auto rows = [](const std::string& text) {
    return std::ranges::count_if(
        std::vector<std::string>(absl::StrSplit(text, '\n')),
        [](const std::string& line) {
          return absl::StrContains(line, "  Conv") ||
                 absl::StrContains(line, "  Gemm");
        });
  };
  const std::string text = Text(quantize + "--report all.txt --format table");
  EXPECT_LT(text.find("Output: SQNR"), text.find("own dB"));
  EXPECT_THAT(text, HasSubstr("--all-layers"));
  EXPECT_LE(rows(text), 10);
  EXPECT_EQ(rows(Contents("all.txt")), 21);
}

TEST_F(QuantizeCommandTest, TheBytesDependOnNeitherThreadsNorTiming) {
  const std::string quantize =
      "quantize small.onnx --data images.npy --min-sqnr 45 ";
  Text(quantize + "-o a.onnx --threads 1 --runs 0");
  Text(quantize + "-o b.onnx --threads 3 --runs 5");
  Text(quantize + "-o c.onnx --runs 0 --target ONNXRuntime");
  EXPECT_EQ(Contents("a.onnx"), Contents("b.onnx"));
  EXPECT_NE(Contents("a.onnx"), Contents("c.onnx"));
  ExpectRefusal(quantize + "-o d.onnx --target tpu",
                "must be strider or onnxruntime");
}

TEST_F(QuantizeCommandTest, ReportsTop1OnLabelledFiles) {
  // One picture under each of the ten classes is right just once.
  std::ofstream table(folder() / "labels.csv");
  for (int i = 0; i < 10; ++i) {
    const std::string name = std::to_string(i) + ".png";
    CopySample("wide.png", ("photos/" + name).c_str());
    table << name << "," << i << "\n";
  }
  table.close();
  const std::string quantize = std::string(kQuantize) + "--data photos ";
  const json metric = json::parse(Text(
      quantize +
      "--labels labels.csv --max-drop 0 --format json"))["total"]["metric"];
  EXPECT_EQ(
      metric,
      json::parse(
          R"({"name": "top-1", "float_score": 10.0, "int8_score": 10.0})"));
  EXPECT_THAT(Text(quantize + "--labels labels.csv"),
              HasSubstr("Accuracy: top-1 10.00 to 10.00"));
  ExpectRefusal(quantize + "--max-drop 1", "--max-drop needs --labels");
  ExpectRefusal(quantize + "--labels labels.csv --report labels.csv",
                "holds labels");
  // Also where only a folder names the sample, or a link names the output.
  const std::filesystem::path sample =
      std::filesystem::directory_iterator(folder() / "photos")->path();
  const uintmax_t size = std::filesystem::file_size(sample);
  std::filesystem::create_symlink(sample, folder() / "link.json");
  ExpectRefusal(quantize + "--report link.json", "holds samples");
  ExpectRefusal(quantize + "--report '" + sample.string() + "'",
                "holds samples");
  EXPECT_EQ(std::filesystem::file_size(sample), size);
  Write("blob", {1}, {1});
  std::filesystem::create_symlink("blob", folder() / "link.npy");
  ExpectRefusal(quantize + "link.npy --report blob", "holds samples");
  ExpectRefusal(quantize + "--report link.npy", "holds samples");
}

// Each key of `old` is there, with a value of the same kind.
void ExpectExtends(const json& now, const json& old) {
  for (const auto& [key, value] : old.items()) {
    ASSERT_TRUE(now.contains(key)) << key;
    EXPECT_STREQ(now[key].type_name(), value.type_name()) << key;
  }
}

TEST_F(QuantizeCommandTest, JsonKeepsItsFirstVersion) {
  const json old =
      json::parse(std::ifstream("tests/cli/data/quantization_v1.json"));
  const json now = json::parse(
      Text(std::string(kQuantize) + "--data images.npy --format json"));
  EXPECT_EQ(now["format_version"], 1);
  ExpectExtends(now, old);
  ExpectExtends(now["total"], old["total"]);
  ExpectExtends(now["layers"][0], old["layers"][0]);
  EXPECT_EQ(now["total"]["float_bytes"], 4 * (224 + 296 + 36 + 156 + 130));

  const json exact =
      json::parse(Text(std::string(kQuantize) +
                       "--data images.npy --format json --min-sqnr 300"));
  EXPECT_EQ(exact["total"]["output_sqnr_db"], "inf");
}

TEST_F(QuantizeCommandTest, AFailedRunLeavesTheOldFile) {
  std::ofstream(folder() / "int8.onnx") << "old";
  const std::string quantize = kQuantize;
  CopySample("rgb.png", "photos/a.png");
  std::ofstream(folder() / "photos/cut.png")
      << Contents("photos/a.png").substr(0, 60);
  ExpectRefusal(quantize + "--data photos", "cannot decode photos/cut.png");
  ExpectRefusal(quantize + "--data photos/more", "no sample in photos/more");
  ExpectRefusal(quantize + "--data absent", "cannot read absent");
  ExpectRefusal(quantize + "--data small.onnx", "must be a folder");
  ExpectRefusal(quantize + "--data photos --std 1,0,1", "must be positive");
  ExpectRefusal(quantize + "--data photos --mean 1,2", "mean has 2 values");
  ExpectRefusal(quantize + "--data photos --mean x", "must be numbers");
  ExpectRefusal(quantize + "--data photos --resize 4", "resize is 4");
  ExpectRefusal(quantize + "--data photos --fit pad", "--fit is 'pad'");
  ExpectRefusal(quantize + "--data images.npy --report int8.onnx",
                "not a model");
  ExpectRefusal("quantize small.onnx --data images.npy -o ./small.onnx",
                "file of the float model");
  Write("flat.npy", {1, 2}, {1, 2});
  ExpectRefusal(quantize + "--data flat.npy", "batch x 3 x 9 x 8");
  EXPECT_EQ(Contents("int8.onnx"), "old");
}

}  // namespace
}  // namespace strider::test
