// `strider profile`, `run` and `list`, as a user would call them.

#include <cmath>
#include <sstream>

#include "nlohmann/json.hpp"
#include "strider/core/backend.h"
#include "strider/core/npy.h"
#include "tests/cli/command_test.h"

namespace strider::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// ReLU, a 4 to 4 convolution and batch norm on 1x4x8x8: 1 KiB a tensor.
constexpr char kSmall[] = "std_conv_3x3 -i 1x4x8x8 ";

class ModelCommandsTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    fs::create_symlink(fs::absolute("tests/cli/data"), folder() / "data");
  }

  std::string Small(const std::string& arguments) {
    return Text("profile " + (kSmall + arguments));
  }

  Json Profile(const std::string& arguments) {
    return Json::parse(Text("profile --format json " + arguments));
  }

  std::vector<float> Values(const char* name) {
    const Tensor tensor = ReadNpy(folder() / name).value();
    return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
  }
};

TEST_F(ModelCommandsTest, PrintsOneModelsLayers) {
  EXPECT_EQ(Small("--fields name,out_shape,params,macs,mem_w"),
            "std_conv_3x3, input 1x4x8x8\n\n"
            "name  out_shape  params    macs     mem_w\n"
            "----  ---------  ------  ------  --------\n"
            "relu  1x4x8x8         0       0  1.00 KiB\n"
            "conv  1x4x8x8       144  9.22 K  1.00 KiB\n"
            "bn    1x4x8x8         8       0  1.00 KiB\n\n"
            "Total: 152 params, 9.22 K MACs, 18.9 K FLOPs\n");
  EXPECT_EQ(Small("--fields name --fields MACs --format csv"),
            "name,macs\nrelu,0\nconv,9216\nbn,0\n");
  EXPECT_THAT(Small("--fields name,macs --format markdown"),
              HasSubstr("| name | macs |\n|---|---:|\n| relu | 0 |\n"));
}

TEST_F(ModelCommandsTest, SummarizesSeveralModels) {
  const std::string summary = Text("profile resnet18 alexnet");
  EXPECT_THAT(summary, ContainsRegex("^Model +Params +FLOPs\n"));
  EXPECT_THAT(summary, ContainsRegex("resnet18 +11.7 M +3.6. G\n"));
  EXPECT_THAT(Text("profile resnet18 alexnet -v"),
              AllOf(HasSubstr("layer4.1.conv2"), HasSubstr("classifier.6"),
                    HasSubstr(summary)));
  EXPECT_THAT(Text("profile -i 1x4x8x8 nas_ops -t --runs 2"),
              ContainsRegex("^Model +Params +FLOPs +latency +FLOPS\n"));
  EXPECT_EQ(Text("profile resnet18 alexnet --fields macs --format csv"),
            "model,macs\nresnet18,1814073344\nalexnet,714188480\n");
  EXPECT_EQ(Profile("torchvision --view node")["models"].size(), 27);
}

TEST_F(ModelCommandsTest, TellsModelsOfOneNameApart) {
  Shell("cat data/pair.onnx > pair.onnx && cat pair.onnx > other.onnx");
  const Json models =
      Profile("pair.onnx data/pair.onnx other.onnx --view all")["models"];
  EXPECT_EQ(models[0]["name"], "pair.onnx");
  EXPECT_EQ(models[1]["name"], "data/pair.onnx");
  EXPECT_EQ(models[1]["layers"][0]["name"], "data/pair.onnx");
  EXPECT_EQ(models[2]["name"], "other");
}

TEST_F(ModelCommandsTest, ReadsShapesInEachSpelling) {
  for (const std::string shape :
       {"2x3x5x7", "'(2, 3, 5, 7)'", "'[2,3,5,7,]'", "2,3,5,7", "2×3×5×7"}) {
    EXPECT_EQ(
        Profile("-i " + shape + " conv_1x1")["models"][0]["total"]["in_shape"],
        Json({2, 3, 5, 7}));
  }
}

TEST_F(ModelCommandsTest, HasViewsAndDepth) {
  const auto names = [&](const std::string& arguments) {
    return Text("profile sep_conv_3x3 --format csv --fields name " + arguments);
  };
  EXPECT_EQ(names("--view node"), "name\nsep_conv_3x3\n");
  EXPECT_EQ(names("--depth 1"), "name\nblock1\nblock2\n");
  EXPECT_THAT(names("--view all"),
              HasSubstr("name\nsep_conv_3x3\nblock1\nblock1.relu\n"));
}

TEST_F(ModelCommandsTest, FitsTheTerminal) {
  for (const int width : {60, 80, 100}) {
    for (const char* arguments :
         {"densenet121", "resnet18 -i 1x3x32x32 -t --runs 1 --warmup 0",
          "resnet18 --fields name,type,in_shape,out_shape,macs,mem_r,mem_w"}) {
      std::istringstream text(Shell("COLUMNS=" + std::to_string(width) +
                                    " ./strider profile " + arguments)
                                  .out);
      int rows = 0;
      for (std::string line; std::getline(text, line);) {
        if (line.find("  ") == std::string::npos) continue;  // Not of a table.
        EXPECT_LE(line.size(), width) << line;
        ++rows;
      }
      EXPECT_GT(rows, 60);
    }
  }
}

TEST_F(ModelCommandsTest, SaysWhereAFusedLayersTimeWent) {
  EXPECT_THAT(Small("-t --runs 2 --fields name,lat"),
              ContainsRegex("\nbn +in conv\n"));
  const Json model =
      Profile(std::string(kSmall) +
              "-t --no-fuse --warmup 0 --runs 3 -d all")["models"][0];
  EXPECT_EQ(model["warmup"], 0);
  EXPECT_EQ(model["runs"], 3);
  EXPECT_EQ(model["layers"][2]["fused_into"], "");
  EXPECT_GT(model["layers"][2]["lat"], 0);
}

// All that `old` has is still in `now`, and but for what depends on the machine
// has the same value.
void ExpectStillHolds(const Json& old, const Json& now,
                      const std::string& key) {
  SCOPED_TRACE(key);
  ASSERT_STREQ(now.type_name(), old.type_name());
  if (old.is_object()) {
    for (const auto& [name, value] : old.items()) {
      ASSERT_TRUE(now.contains(name)) << name;
      ExpectStillHolds(value, now[name], name);
    }
  } else if (old.is_array()) {
    ASSERT_EQ(now.size(), old.size());
    for (size_t i = 0; i < old.size(); ++i) {
      ExpectStillHolds(old[i], now[i], key);
    }
  } else if (!old.is_number_float() && key != "cpu" && key != "isa" &&
             key != "kernel") {
    EXPECT_EQ(now, old);
  }
}

TEST_F(ModelCommandsTest, KeepsVersionOneOfTheJson) {
  EXPECT_EQ(Small("-t --runs 5 --threads 1 -o run.json"), "");
  ExpectStillHolds(Json::parse(Contents("data/profile_v1.json")),
                   Json::parse(Contents("run.json")), "");
}

TEST_F(ModelCommandsTest, WritesATrace) {
  const Outcome outcome =
      Shell("./strider profile --runs 9 --trace a/b " + std::string(kSmall));
  if (outcome.err.find("compiled out") != std::string::npos) GTEST_SKIP();
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  const Json trace = Json::parse(Shell("cat a/b/*.pt.trace.json").out);
  int calls = 0;
  for (const Json& event : trace["traceEvents"]) {
    calls += event["name"] == "conv" ? 1 : 0;
  }
  EXPECT_EQ(calls, 5);
}

TEST_F(ModelCommandsTest, FlagsUnknownOperators) {
  EXPECT_THAT(Text("profile data/unknown.onnx"),
              AllOf(ContainsRegex("\nfirst [^\n]*Frobnicate[^\n]* unknown\n"),
                    HasSubstr(">= 2 FLOPs"), HasSubstr("Note: ")));
  const Json model = Profile("data/unknown.onnx")["models"][0];
  EXPECT_TRUE(model["layers"][1]["macs"].is_null());
  EXPECT_EQ(model["total"]["unknown_layers"], 2);
  ExpectRefusal("profile data/unknown.onnx -t", "Frobnicate");
  ExpectRefusal("profile data/unknown.onnx -t", "Twiddle");
}

TEST_F(ModelCommandsTest, BindsDynamicAxesOrSaysSo) {
  const Outcome csv = Shell("./strider profile data/pair.onnx --format csv");
  EXPECT_THAT(csv.err, HasSubstr("batch"));
  EXPECT_THAT(csv.out, HasSubstr(",Mul,1x2,1x2,"));
  const Json model = Profile("data/pair.onnx -i 5x2 -i 5x2")["models"][0];
  EXPECT_TRUE(model["notices"].empty());
  EXPECT_EQ(model["layers"][0]["in_shapes"], Json({{5, 2}, {5, 2}}));
}

TEST_F(ModelCommandsTest, KeepsNamesAsText) {
  const std::string command = "profile data/pair.onnx -i 1x2 -i 1x2 --format ";
  EXPECT_THAT(Text(command + "table"), Not(HasSubstr("\x1b")));
  EXPECT_THAT(Text(command + "csv"), HasSubstr("\n\"'=1|\"\"<b>"));
  EXPECT_THAT(Text(command + "markdown"), HasSubstr(R"(| =1\|"\<b\>)"));
  EXPECT_EQ(
      Json::parse(Text(command + "json"))["models"][0]["layers"][0]["name"],
      "=1|\"<b>\x1b");
}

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

TEST_F(ModelCommandsTest, DescribesAModelThatDoesNothing) {
  EXPECT_THAT(Text("profile data/no_input.onnx -t --runs 1"),
              AllOf(HasSubstr("no_input, no input\n"), HasSubstr(", 0 FLOPS")));
}

TEST_F(ModelCommandsTest, WritesAPageByTheExtension) {
  EXPECT_EQ(Small("-o page.html"), "");
  EXPECT_THAT(Contents("page.html"),
              AllOf(testing::StartsWith("<!DOCTYPE html>"),
                    HasSubstr(R"("nested":true)")));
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

TEST_F(ModelCommandsTest, XnnpackRunsTheConvolutionsAndAgreesWithNative) {
  if (!LinkedBackendNamed("xnnpack").ok()) GTEST_SKIP() << "not linked";
  EXPECT_THAT(Text("list"), ContainsRegex("xnnpack +available"));
  EXPECT_EQ(Small("-t --runs 1 --backend XNNPACK --no-fuse --format csv "
                  "--fields name,backend"),
            "name,backend\nrelu,native\nconv,xnnpack\nbn,native\n");

  if (Shell("./strider profile --backend xnnpack --trace t " +
            std::string(kSmall))
          .err.find("compiled out") == std::string::npos) {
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

TEST_F(ModelCommandsTest, RefusesBadInputInOneLine) {
  Shell("head -c 40 data/pair.onnx > cut.onnx");
  ExpectRefusal("profile", "required", 2);
  ExpectRefusal("profile resnet18 --format ''", "empty", 2);
  ExpectRefusal("profile resnet19", "strider list");
  ExpectRefusal("profile missing.onnx", "missing.onnx");
  ExpectRefusal("profile cut.onnx", "cut.onnx");
  for (const auto& [arguments, part] :
       std::vector<std::pair<std::string, const char*>>{
           {"-i 1x3x-4x4", "1x3x-4x4"},
           {"-i 1x5x64x64", "3 channels"},
           {"-i 99999999x3x99999x99999", "2^56"},
           {"-i 99999x3x2000x2000 -t", "resnet18"},
           {"-d 99", "-d 99: "},
           {"-d -1", "a GPU's number"},
           {"-d 0 --backend native", "runs on the CPU"},
           {"--tf32", "needs a GPU"},
           {"-d tpu", "tpu"},
           {"--backend mkl", "native, xnnpack or cuda"},
           {"--view tree", "tape, all or node"},
           {"--fields name,speed", "'speed'"},
           {"--fields FLOPS", "add -t"},
           {"--depth -1", "at least 0"},
           {"-t --runs 0", "at least 1"},
           {"-t --patience nan", "from 0 to 3600"},
           {"--threads -2", "-2"},
           {"--format xml", "xml"},
           {"-o no/folder.csv", "no/folder.csv"},
           {"--trace cut.onnx", "cut.onnx"}}) {
    ExpectRefusal("profile resnet18 " + arguments, part);
  }
}

}  // namespace
}  // namespace strider::test
