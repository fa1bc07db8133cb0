// `strider profile`, as a user would call it.

#include <sstream>

#include "strider/profiler/scope.h"
#include "tests/cli/model_commands_test.h"

namespace strider::test {
namespace {

using Json = nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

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
  EXPECT_EQ(Profile("torchvision_all --view node")["models"].size(), 74);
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

TEST_F(ModelCommandsTest, DumpsTheProgram) {
  const std::string start =
      "input %0: float32[1x4x8x8]\n"
      "%1: float32[1x4x8x8] = relu(%0)  # relu\n"
      "%2: float32[1x4x8x8] = conv(%1) float32[4x4x3x3] pad=1,1,1,1";
  const std::string fused = start + " | bias  # conv, bn\noutput %2\n";
  EXPECT_EQ(Small("--dump-program"), fused);
  EXPECT_EQ(Small("--dump-program --no-fuse"),
            start +
                "  # conv\n"
                "%3: float32[1x4x8x8] = batch_norm(%2)  # bn\n"
                "output %3\n");
  EXPECT_THAT(Text("profile conv_1x1 std_conv_3x3 -i 1x4x8x8 --dump-program"),
              AllOf(testing::StartsWith("# conv_1x1\ninput"),
                    testing::EndsWith("# std_conv_3x3\n" + fused)));
}

TEST_F(ModelCommandsTest, KeepsVersionOneOfTheJson) {
  EXPECT_EQ(Small("-t --runs 5 --threads 1 -o run.json"), "");
  ExpectStillHolds(Json::parse(Contents("data/profile_v1.json")),
                   Json::parse(Contents("run.json")), "");
}

TEST_F(ModelCommandsTest, WritesATrace) {
  if (!profiler::kTracingCompiledIn) GTEST_SKIP() << "tracing is compiled out";
  const Outcome outcome =
      Shell("./strider profile --runs 9 --trace a/b " + std::string(kSmall));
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
                    HasSubstr(">= 0 params"), HasSubstr(">= 2 FLOPs"),
                    HasSubstr("Note: ")));
  const Json model = Profile("data/unknown.onnx")["models"][0];
  EXPECT_TRUE(model["layers"][1]["macs"].is_null());
  EXPECT_TRUE(model["layers"][1]["params"].is_null());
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
           {"--precision half", "float32 or fast"},
           {"--format xml", "xml"},
           {"--dump-program -t", "takes no -t"},
           {"--dump-program -i 1x5x64x64", "3 channels"},
           {"-o no/folder.csv", "no/folder.csv"},
           {"--trace cut.onnx", "cut.onnx"}}) {
    ExpectRefusal("profile resnet18 " + arguments, part);
  }
}

}  // namespace
}  // namespace strider::test
