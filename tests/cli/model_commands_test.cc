// `strider run`, `compare` and `list`, and the choice of a backend.

#include "tests/cli/model_commands_test.h"

#include <cmath>

#include "strider/core/backend.h"
#include "strider/profiler/scope.h"

namespace strider::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(ModelCommandsTest, RunsInTheModelsOwnOrder) {
  Write("first.npy", {10, 20, 30, 40}, {2, 2});
  Write("second.npy", {1, 2, 3, 4}, {2, 2});
  EXPECT_EQ(Text("run data/pair.onnx --input first.npy second.npy "
                 "--output p.npy q.npy --threads 2 --backend native"),
            "");
  EXPECT_THAT(Values("p.npy"), ElementsAre(9, 18, 27, 36));
  EXPECT_THAT(Values("q.npy"), ElementsAre(10, 40, 90, 160));

  Write("image.npy", {1, 2, 3, 4}, {1, 1, 2, 2});
  Text("run max_pool_3x3 --input image.npy --output pooled.npy");
  const std::vector<float> pooled = Values("pooled.npy");
  EXPECT_THAT(pooled, AllOf(testing::SizeIs(4), testing::Each(pooled[0])));

  const std::string run = "run data/pair.onnx --input first.npy ";
  ExpectRefusal(run + "--output y.npy z.npy", "b, a");
  ExpectRefusal(run + "second.npy --output y.npy", "y, x");
  ExpectRefusal(run + "second.npy --output y.npy ./y.npy", "more than once");
  ExpectRefusal(run + "second.npy --output y.npy no/z.npy", "no/z.npy");
  ExpectRefusal(run + "image.npy --output y.npy z.npy", "1x1x2x2");
  ExpectRefusal("run nas_ops --input image.npy --output y.npy", "group");
  EXPECT_FALSE(fs::exists(folder() / "y.npy"));
}

TEST_F(ModelCommandsTest, NeverWritesOverAModel) {
  Shell("cat data/pair.onnx > a.onnx && cat a.onnx > b.bin");
  Write("x.npy", {1, 2}, {1, 2});
  ExpectRefusal("profile -o a.onnx resnet18", "not a model");
  ExpectRefusal("profile b.bin -o ./b.bin", "not a model");
  const std::string run = "run b.bin --input x.npy x.npy --output y.npy ";
  ExpectRefusal(run + "a.onnx", "not a model");
  ExpectRefusal(run + "./b.bin", "not a model");
  EXPECT_EQ(Contents("a.onnx"), Contents("data/pair.onnx"));
  EXPECT_EQ(Contents("b.bin"), Contents("data/pair.onnx"));
}

TEST_F(ModelCommandsTest, NeverWritesOverAModelsWeights) {
  const std::string source = fs::absolute("tests/model/data/dynamo20.onnx");
  fs::copy(source, folder() / "a.onnx");
  Shell("cat '" + source + ".data' > dynamo20.onnx.data");
  Shell("ln -s dynamo20.onnx.data alias");
  ExpectRefusal("profile a.onnx -o dynamo20.onnx.data", "not a model");
  ExpectRefusal("profile resnet18 -o dynamo20.onnx.data", "not a model");
  ExpectRefusal("profile a.onnx -o alias", "not a model");
  ExpectRefusal("run a.onnx --output alias", "not a model");
  EXPECT_EQ(Shell("cmp alias '" + source + ".data'").exit_code, 0);
}

TEST_F(ModelCommandsTest, ComparesWithAnExitCode) {
  Json slower = Json::parse(Contents("data/profile_v1.json"));
  for (const char* key : {"lat", "lat_min", "lat_q1", "lat_q3"}) {
    Json& time = slower["models"][0]["total"][key];
    time = 1.2 * time.get<double>();
  }
  std::ofstream(folder() / "slower.json") << slower;
  const std::string compare = "compare data/profile_v1.json ";
  const Outcome outcome = Shell("./strider " + compare + "slower.json");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex(" \\+20.0% .* SLOWER\n"),
                                 HasSubstr("Regression beyond 5%")));
  for (const char* threshold : {"25%", "25", "'25 %'"}) {
    EXPECT_THAT(Text(compare + "slower.json --threshold " + threshold),
                HasSubstr("No regression beyond 25%."));
  }
  EXPECT_THAT(Text(compare + "data/profile_v1.json -v --format Markdown"),
              HasSubstr("\n| conv | "));
  ExpectRefusal(compare + "slower.json --threshold 0.05", "0.05% or 5%", 2);
  ExpectRefusal(compare + "slower.json --threshold=-1%", "at least 0", 2);
  ExpectRefusal(compare + "missing.json", "missing.json", 2);
  Small("-o untimed.json");
  ExpectRefusal(compare + "untimed.json", "with -t", 2);
  Small("-t --runs 1 --fields name,lat -o few.json");
  ExpectRefusal(compare + "few.json", "without --fields", 2);

  // Today's files, which have a pace, compare with those of any age.
  Small("-t --runs 5 -o now.json");
  EXPECT_GT(Json::parse(Contents("now.json"))["models"][0]["pace"]["held"], 0);
  Text(compare + "now.json --threshold 1e9%");
}

TEST_F(ModelCommandsTest, ListsModelsAndBackends) {
  EXPECT_THAT(Text("list"),
              AllOf(ContainsRegex("resnext101_32x4d +torchvision"),
                    ContainsRegex("net_v2_s +torchvision_all +1x3x384x384"),
                    ContainsRegex("rectnet +128x16x224x224"),
                    ContainsRegex("native +available")));
}

TEST_F(ModelCommandsTest, NamesTheFlagThatLinksAMissingBackend) {
  const std::string list = Text("list");
  for (const std::string name : {"xnnpack", "cuda"}) {
    const std::string flag = "--config=" + name;
    const bool linked = LinkedBackendNamed(name).ok();
    EXPECT_EQ(list.find(flag) == std::string::npos, linked) << list;
    if (linked) continue;
    ExpectRefusal("profile resnet18 --backend " + name, flag.c_str());
  }
}

TEST_F(ModelCommandsTest, PrecisionFastStaysCloseToFloat32) {
  std::vector<float> image(size_t{3} * 224 * 224);
  for (size_t i = 0; i < image.size(); ++i) image[i] = std::sin(i * i % 9973);
  Write("image.npy", image, {1, 3, 224, 224});
  const std::string run = "run resnet18 --input image.npy ";
  Text(run + "--output exact.npy");
  Text(run + "--output fast.npy --precision FAST");
  const std::vector<float> exact = Values("exact.npy");
  const std::vector<float> fast = Values("fast.npy");
  ASSERT_EQ(fast.size(), 1000);
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    error = std::hypot(error, fast[i] - exact[i]);
    norm = std::hypot(norm, exact[i]);
  }
  EXPECT_LT(error, 1e-3 * norm);
  EXPECT_THAT(Small("-t --runs 1 --precision fast --format json"),
              ContainsRegex("\"precision\": ?\"fast\""));
}

TEST_F(ModelCommandsTest, XnnpackRunsTheConvolutionsAndAgreesWithNative) {
  if (!LinkedBackendNamed("xnnpack").ok()) GTEST_SKIP() << "not linked";
  EXPECT_THAT(Text("list"), ContainsRegex("xnnpack +available"));
  EXPECT_EQ(Small("-t --runs 1 --backend XNNPACK --no-fuse --format csv "
                  "--fields name,backend"),
            "name,backend\nrelu,native\nconv,xnnpack\nbn,native\n");

  if (profiler::kTracingCompiledIn) {
    Shell("./strider profile --backend xnnpack --trace t " +
          std::string(kSmall));
    EXPECT_THAT(Shell("cat t/*.json").out,
                ContainsRegex("\"backend\": ?\"xnnpack\""));
  }

  std::vector<float> image(size_t{3} * 224 * 224);
  for (size_t i = 0; i < image.size(); ++i) image[i] = std::sin(i * i % 9973);
  Write("image.npy", image, {1, 3, 224, 224});
  const std::string run = "run resnet18 --threads 2 --input image.npy ";
  Text(run + "--output native.npy");
  Text(run + "--output xnnpack.npy --backend xnnpack");
  const std::vector<float> native = Values("native.npy");
  const std::vector<float> xnnpack = Values("xnnpack.npy");
  ASSERT_EQ(xnnpack.size(), 1000);
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < native.size(); ++i) {
    error = std::hypot(error, xnnpack[i] - native[i]);
    norm = std::hypot(norm, native[i]);
  }
  EXPECT_LT(error, 1e-5 * norm);
  EXPECT_GT(error, 0) << "the same bits, so the same kernels ran";
}

}  // namespace
}  // namespace strider::test
