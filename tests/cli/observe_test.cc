#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"
#include "strider/core/npy.h"
#include "tests/cli/command_test.h"

namespace strider {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::HasSubstr;

class CliTest : public test::CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    fs::create_symlink(fs::absolute("tests/npy/data"), folder() / "numpy");
    Write("a.npy", {-1, 2, INFINITY}, {3});
    Write("b.npy", {NAN, 1}, {2});
    Write("c.npy", {0, 255, -510, 0, NAN, NAN}, {3, 2});
  }

  Json Observe(const std::string& arguments) {
    return Json::parse(Text("observe --format JSON " + arguments));
  }
};

TEST_F(CliTest, HasHelpAndAVersion) {
  EXPECT_THAT(Text("--help"), HasSubstr("observe"));
  EXPECT_THAT(Text("observe --help"), HasSubstr("minmax|moving_average|"));
  EXPECT_THAT(Text("--version"),
              testing::MatchesRegex("strider [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(CliTest, NamesTheFirstUnknownWordAndWhereToLook) {
  ExpectRefusal("obsrve a.npy",
                "'obsrve' was not expected; give one of observe, profile,", 2);
  ExpectRefusal("list --all -x",
                "'--all' was not expected; see `strider list --help`", 2);
}

TEST_F(CliTest, NeverSavesOverAModel) {
  ExpectRefusal("observe a.npy --observer minmax --save m.onnx", "or a model");
}

TEST_F(CliTest, PrintsATable) {
  EXPECT_EQ(Text("observe a.npy b.npy --observer minmax"),
            "quint8, per_tensor_affine: 3 values; skipped 1 NaN and 1 inf\n\n"
            "observer  min  max         scale  zero_point\n"
            "--------  ---  ---  ------------  ----------\n"
            "minmax     -1    2  0.0117647061          85\n");
  EXPECT_THAT(Text("observe c.npy --observer per_channel"),
              HasSubstr("channel   min  max  scale  zero_point\n"
                        "-------  ----  ---  -----  ----------\n"
                        "      0     0  255      1           0\n"
                        "      1  -510    0      2         255\n"
                        "      2                 1           0\n"));
}

TEST_F(CliTest, PrintsJson) {
  EXPECT_EQ(Observe("c.npy --observer per_channel --ch-axis -2 --dtype qint8"),
            Json::parse(R"({
    "version": 1, "observer": "per_channel", "dtype": "qint8",
    "qscheme": "per_channel_affine", "ch_axis": -2,
    "scale": [1, 2, 1], "zero_point": [-128, 127, 0],
    "min": [0, -510, null], "max": [255, 0, null],
    "finite_count": 4, "nan_count": 2, "inf_count": 0})"));
}

TEST_F(CliTest, EveryOptionTakesEffect) {
  const std::pair<std::string, float> scales[] = {
      {"minmax --reduce-range", 3.0F / 127},
      {"minmax --qscheme per_tensor_symmetric", 2 / 127.5F},
      {"minmax --dtype qint8 --quant-min -8 --quant-max 7", 0.2F},
      {"minmax --eps 0.5 --threads 3", 0.5F},
      {"moving_average", 2.97F / 255},
      {"moving_average --averaging-constant 0.25", 2.25F / 255},
      {"histogram --bins 4", 2.25F / 255},
      {"percentile --percentile 75 --bins 3", 1.625F / 255},
  };
  for (const auto& [flags, scale] : scales) {
    EXPECT_FLOAT_EQ(Observe("a.npy b.npy --observer " + flags)["scale"][0],
                    scale)
        << flags;
  }
}

TEST_F(CliTest, ReadsFilesHoweverNumPyStoredThem) {
  const std::string flags = ".npy --observer per_channel --ch-axis 2";
  const Json expected = Observe("numpy/float32" + flags);
  EXPECT_EQ(expected["max"], Json({3.75, 4, 4.25, 4.5}));
  for (const char* name :
       {"numpy/float16_big", "numpy/float64_big_fortran", "numpy/version3"}) {
    EXPECT_EQ(Observe(name + flags), expected) << name;
  }
  EXPECT_EQ(Observe("numpy/empty" + flags)["scale"], Json({1}));
}

TEST_F(CliTest, ContinuesFromASavedStateWithBatchesInTheOrderTyped) {
  const Json unbroken = Observe(
      "a.npy c.npy b.npy a.npy --observer moving_average --dtype qint8");
  Observe("a.npy --observer moving_average --dtype qint8 --save s.json");
  EXPECT_EQ(Observe("c.npy --load s.json b.npy --save s.json a.npy"), unbroken);
  EXPECT_EQ(Observe("--load s.json"), unbroken);
}

TEST_F(CliTest, MergesStatesAndReadsThemWithNewFlags) {
  Observe("a.npy --observer minmax --save a.json");
  Observe("c.npy --observer minmax --save c.json --reduce-range");
  EXPECT_EQ(Observe("--load a.json c.json --reduce-range"),
            Observe("a.npy c.npy --observer minmax --reduce-range"));
  EXPECT_EQ(Observe("--load c.json")["scale"][0], 765.0F / 127);
  EXPECT_EQ(Observe("--load c.json --reduce-range=false")["scale"][0], 3);
  ExpectRefusal("observe --load a.json c.json", "reduce_range is false");
  ExpectRefusal("observe --load a.json --observer histogram", "with minmax");
  Observe("a.npy --observer histogram --save h.json");
  ExpectRefusal("observe --load h.json --bins 8", "with 2048");
  Observe("a.npy --observer moving_average --save m.json");
  ExpectRefusal("observe --load m.json m.json", "order");
}

TEST_F(CliTest, ComparesThePerTensorObservers) {
  Write("x.npy", {0, 255, 100.25, NAN}, {4});
  Write("y.npy", {0, 510}, {2});
  const std::string arguments = "x.npy y.npy --averaging-constant 0";
  const Json observers = Observe(arguments)["observers"];
  ASSERT_EQ(observers.size(), 4U);
  const double signal = 255 * 255 + 100.25 * 100.25 + 510 * 510;
  EXPECT_EQ(observers[0]["observer"], "minmax");
  EXPECT_EQ(observers[0]["clipped_share"], 0);
  EXPECT_NEAR(observers[0]["snr_db"], 10 * std::log10(signal / 1.0625), 1e-9);
  EXPECT_EQ(observers[1]["max"], Json({255}));
  EXPECT_EQ(observers[1]["clipped_share"], 0.2);
  EXPECT_NEAR(observers[1]["snr_db"], 10 * std::log10(signal / 65025.0625),
              1e-9);

  const std::string table = Text("observe " + arguments);
  EXPECT_THAT(table, testing::ContainsRegex("moving_average.* 20 +7.12\n"));
  EXPECT_EQ(Shell("cat x.npy | ./strider observe /dev/stdin y.npy "
                  "--averaging-constant 0")
                .out,
            table);
}

TEST_F(CliTest, FindsFilesWhereBazelRunWasTyped) {
  EXPECT_EQ(Shell("BUILD_WORKING_DIRECTORY=$PWD/numpy ./strider observe "
                  "vector.npy")
                .out,
            Text("observe numpy/vector.npy"));
}

TEST_F(CliTest, RefusesBadFlagsInOneLine) {
  ExpectRefusal("", "subcommand", 2);
  ExpectRefusal("obsreve", "obsreve", 2);
  ExpectRefusal("observe a.npy --colour", "--colour", 2);
  ExpectRefusal("observe a.npy --bins many", "many", 2);
  ExpectRefusal("observe a.npy --bins 4294967298", "4294967298", 2);
  ExpectRefusal("observe a.npy --save ''", "empty", 2);
  ExpectRefusal("observe", "nothing to observe");
  ExpectRefusal("observe a.npy --observer mean", "'mean'");
  ExpectRefusal("observe a.npy --dtype int4", "quint8|qint8");
  ExpectRefusal("observe a.npy --format xml", "table|json");
  ExpectRefusal("observe a.npy --threads -1", "threads is -1");
  ExpectRefusal("observe a.npy --ch-axis 0", "--observer per_channel");
  ExpectRefusal("observe a.npy --observer minmax --bins 8", "does not apply");
  ExpectRefusal("observe a.npy --save s.json", "needs --observer");
}

TEST_F(CliTest, RefusesBadFilesInOneLine) {
  ExpectRefusal("observe 'new\nline.npy'", "new\\x0aline.npy");
  ExpectRefusal("observe numpy/archive.npz", "numpy.save");
  ExpectRefusal("observe numpy/int8.npy", "int8.npy: the batch is int8");
  ExpectRefusal("observe numpy/empty.npy", "no finite value");
  ExpectRefusal("observe --load numpy/archive.npz", "not JSON");
  ExpectRefusal("observe a.npy >/dev/full", "standard output");
}

TEST_F(CliTest, AFailureLosesNothing) {
  Observe("a.npy --observer per_channel --save s.json");
  const std::string saved = Contents("s.json");
  ExpectRefusal("observe a.npy b.npy --load s.json --save s.json",
                "b.npy: a batch of shape 2 has 2 channels");
  EXPECT_EQ(Contents("s.json"), saved);
  ExpectRefusal("observe --observer minmax --save a.npy b.npy", "JSON file");
  EXPECT_OK(ReadNpy(folder() / "a.npy"));
}

}  // namespace
}  // namespace strider
