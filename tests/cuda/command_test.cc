// The programs, linked with the double, as a user with a GPU would run them.
// The double writes any broken rule or leak to stderr, which must stay empty.

#include "strider/tests/cli/command_test.h"

#include <map>
#include <set>

#include "nlohmann/json.hpp"
#include "strider/tests/cuda/gpu_test.h"

namespace strider::test {
namespace {

using Json = nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;

class GpuCommandTest : public CommandTest {
 protected:
  // Runs `program` with the double.
  std::string Doubled(const std::string& program,
                      const std::string& arguments) {
    const auto [code, out, err] =
        Shell(std::filesystem::absolute("tests/cuda/" + program).string() +
              " " + arguments);
    EXPECT_EQ(code, 0) << arguments << "\n" << err;
    EXPECT_THAT(err, testing::Not(HasSubstr("CUDA double")));
    return out;
  }

  Json TraceIn(const char* name) {
    const std::filesystem::directory_iterator file(folder() / name);
    return Json::parse(std::ifstream(file->path()));
  }
};

TEST_F(GpuCommandTest, Resnet18MatchesNative) {
  ASSERT_OK(WriteNpy(folder() / "x.npy", Random(1).Floats({1, 3, 224, 224})));
  Text("run resnet18 -i x.npy -o native.npy");
  Doubled("strider", "run resnet18 -d 0 -i x.npy -o gpu.npy");
  const double error = RelativeError(ReadNpy(folder() / "gpu.npy").value(),
                                     ReadNpy(folder() / "native.npy").value());
  RecordProperty("error", testing::PrintToString(error));
  EXPECT_LT(error, 1e-4);
  EXPECT_GT(error, 0) << "the CPU ran it";
}

TEST_F(GpuCommandTest, EachWayOfNamingADevice) {
  for (const auto& [flags, gpu] : std::map<std::string, std::string>{
           {"-d 0", "Double 0"},
           {"-d 1", "Double 1"},
           {"-d CUDA:1 --backend cuda", "Double 1"},
           {"-d gpu", "Double 0"},
           {"-d all", "Double 0"},
           {"--backend cuda --tf32", "Double 0"},
           {"-d all --backend native", ""},
           {"-d cpu", ""},
           {"", ""}}) {
    const Json report = Json::parse(Doubled(
        "strider",
        "profile conv_1x1 -i 1x4x4x4 -t --runs 1 --patience 0 --format json " +
            flags));
    EXPECT_EQ(report["machine"].value("gpu", ""), gpu) << flags;
    EXPECT_EQ(report.dump().find("_tf32/") != std::string::npos,
              flags.ends_with("--tf32"));
  }
}

// CUDA_VISIBLE_DEVICES hides any real one.
TEST_F(GpuCommandTest, WithoutAGpu) {
  ExpectRefusal("profile conv_1x1 -d 0", "there is no GPU to use");
  ExpectRefusal("profile conv_1x1 --backend cuda", "there is no GPU to use");
  EXPECT_THAT(
      Text("profile conv_1x1 -i 1x4x4x4 -d all -t --runs 1 --patience 0"),
      ContainsRegex("Measured on .* thread"));
}

TEST_F(GpuCommandTest, ProfilesAndTracesAModel) {
  EXPECT_THAT(
      Doubled("strider",
              "profile sep_conv_3x3 -i 1x8x6x6 -d 1 --runs 2 --trace logs "
              "--fields name,lat,dev_mem_alloc,dev_mem_delta"),
      HasSubstr("Measured on Double 1"));
  const Json trace = TraceIn("logs");
  EXPECT_EQ(trace["deviceProperties"][1]["name"], "Double 1");
  std::map<int64_t, Json> spans;     // By external id.
  std::map<int64_t, Json> launches;  // By correlation.
  std::multiset<int64_t> arrow_ends;
  std::vector<Json> kernels;
  std::set<std::string> tracks;
  for (const Json& event : trace["traceEvents"]) {
    const std::string category = event.value("cat", "");
    if (category == "cpu_op" || category == "user_annotation") {
      spans[event["args"]["External id"]] = event;
    } else if (category == "cuda_runtime") {
      launches[event["args"]["correlation"]] = event;
    } else if (category == "kernel") {
      kernels.push_back(event);
    } else if (category == "ac2g") {
      arrow_ends.insert(event["id"].get<int64_t>());
    } else if (event["name"] == "thread_name" && event["pid"] == 1) {
      tracks.insert(event["args"]["name"].get<std::string>());
    }
  }
  EXPECT_THAT(tracks, testing::Contains("stream 7"));
  ASSERT_GE(kernels.size(), 8);
  for (const Json& kernel : kernels) {
    SCOPED_TRACE(kernel.dump());
    EXPECT_EQ(kernel["pid"], 1);
    EXPECT_EQ(kernel["tid"], 7);
    const int64_t correlation = kernel["args"]["correlation"];
    const Json& launch = launches.at(correlation);
    const Json& span = spans.at(kernel["args"]["External id"]);
    const bool ours = kernel["name"] == "strider::cuda::MapKernel";
    EXPECT_EQ(launch["name"], ours ? "cudaLaunchKernel" : "cuLaunchKernelEx");
    EXPECT_TRUE(ours || span["name"] == "conv2d");
    EXPECT_EQ(span["tid"], launch["tid"]);
    EXPECT_EQ(arrow_ends.count(correlation), 2);
  }
}

TEST_F(GpuCommandTest, BenchmarksConvolutionByTheDevicesClock) {
  const std::string layer =
      "--shape 2,8,6,6,8,3,3,1,1,1,1,1,1,2 --benchmark_min_time=0 "
      "--algorithm direct --backend cuda ";
  const std::string out =
      Doubled("conv", layer + "--layout nchw --post add_relu --profile");
  EXPECT_THAT(out, ContainsRegex("implicit_precomp_gemm/cudnn +0.250 "));
  EXPECT_THAT(out, HasSubstr("cuda ran on Double 0"));
  EXPECT_THAT(out, HasSubstr("Self CUDA time total"));
  const std::string trace = TraceIn("logs").dump();
  for (const char* part : {"double_fused_fprop", "gpu_memcpy", "gpu_memset",
                           R"("Device Type":1)", R"("ph":"C")"}) {
    EXPECT_THAT(trace, HasSubstr(part));
  }
  EXPECT_THAT(Doubled("conv", layer + "--dtype int8 --post add --in-place"),
              ContainsRegex("_i8/cudnn +0.750 .* 0\n"));
}

TEST_F(GpuCommandTest, BenchmarksTheFourObservers) {
  const Json cases = Json::parse(
      Doubled("observers",
              "--benchmark_filter=affine/cuda --benchmark_min_time=0.001 "
              "--benchmark_format=json"))["benchmarks"];
  ASSERT_EQ(cases.size(), 4);
  for (const Json& row : cases) EXPECT_EQ(row["real_time"], 500);
}

}  // namespace
}  // namespace strider::test
