#include "strider/benchmarks/workloads/workload.h"

#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "strider/tests/support/status_matchers.h"

namespace strider::bench {
namespace {

using test::Fails;

constexpr char kHeader[] =
    "name,n,c,h,w,k,kh,kw,sh,sw,ph,pw,dh,dw,groups,count\n";
constexpr char kFirstRow[] = "a,2,1024,20,30,8,3,5,6,7,0,9,1,4,2,11\n";
constexpr char kSecondRow[] = "b,1,3,8,8,4,1,1,1,1,0,0,1,1,1,1\n";

std::string Clean() { return absl::StrCat(kHeader, kFirstRow, kSecondRow); }
Layer First() {
  return {"a", 2, 1024, 20, 30, 8, 3, 5, 6, 7, 0, 9, 1, 4, 2, 11};
}
Layer Second() {
  return {.name = "b", .c = 3, .h = 8, .w = 8, .k = 4, .kh = 1, .kw = 1};
}

std::string With(const char* from, const char* to,
                 const std::string& text = Clean()) {
  return absl::StrReplaceAll(text, {{from, to}});
}

std::string Utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST(Workload, ReadsAFileAsPeopleSaveIt) {
  const std::string files[] = {
      Clean(),
      "\xEF\xBB\xBF" + Clean(),
      Utf16(With(",", "\t")),
      With("\n", "\r\n"),
      With("\n", "\r"),
      With("\n", ",,\n"),
      With(",", ";"),
      With(",", "\t"),
      With(",", "   "),
      With(",", " ,\u00A0"),
      "sep=;\n" + With(",", ";"),
      With("name,n,c", "Name, N ,\"C\""),
      "# " + Clean(),
      "Layers, of a net\n\n,,,\n" + Clean() + "\nSource: a paper\n",
      absl::StrCat(kHeader, kFirstRow, "# ", kFirstRow, "Stage 2,,,\n", kHeader,
                   kSecondRow),
      Clean() + "Total,3,1027,28,38,12,4,6,7,8,0,9,2,5,3,12",
      With("1024", "1024.0"),
      With("1024", "1.024000e+03"),
      With("1024", "\"1,024\""),
      With("1024", "1.024", With(",", ";")),
      With("1024", "1024,00", With(",", ";")),
      With("1,1,0,0,1,1,1,1", ",,,,,,,"),
  };
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    ASSERT_OK_AND_ASSIGN(const Workload workload, ParseWorkload(file));
    EXPECT_EQ(workload.layers, (std::vector{First(), Second()}));
    EXPECT_TRUE(workload.ignored_columns.empty());
  }
}

TEST(Workload, TakesColumnsInAnyOrderAndReportsUnknownOnes) {
  ASSERT_OK_AND_ASSIGN(const Workload workload,
                       ParseWorkload("kw,kh,stride,k,w,h,c\n1,1,2,4,8,8,3"));
  Layer expected = Second();
  expected.name = "1x1_3to4_8";
  EXPECT_EQ(workload.layers, std::vector{expected});
  EXPECT_EQ(workload.ignored_columns, std::vector<std::string>{"stride"});
}

TEST(Workload, TakesADepthAndTransposedLayers) {
  const std::string file =
      "c,d,h,w,k,kd,kh,kw,sd,sh,sw,pd,dd,groups,Transposed\n"
      "4,9,5,6,8,3,2,1,2,1,1,1,2,2,\n"
      "4,,5,5,8,,2,2,,2,2,,,2,TRUE\n";
  ASSERT_OK_AND_ASSIGN(const Workload workload, ParseWorkload(file));
  const Layer& deep = workload.layers.at(0);
  EXPECT_EQ(deep.name, "3x2x1s2x1x1d2x1x1g2_4to8_9x5x6");
  EXPECT_EQ(deep.output_shape(), (Shape{1, 8, 4, 4, 6}));
  EXPECT_EQ(deep.operations(), 2 * (8 * 4 * 4 * 6) * (2 * 3 * 2));
  const Layer& up = workload.layers.at(1);
  EXPECT_EQ(up.name, "t2x2s2g2_4to8_5");
  EXPECT_EQ(up.weights_shape(), (Shape{4, 4, 2, 2}));
  EXPECT_EQ(up.operations(), 2 * (8 * 10 * 10) * 2);
  EXPECT_TRUE(Fails(ParseWorkload(With("TRUE", "2", file)),
                    "line 3, column transposed", "0 to 1"));
  EXPECT_TRUE(Fails(ParseWorkload(With("4,9", "4,2", file)), "5x2x1", "4x5x6"));
  EXPECT_TRUE(Fails(ParseShape("c=1,h=1,w=1,k=1,kh=2,kw=2,ph=1,transposed=1"),
                    "leave nothing"));
}

TEST(Workload, KeepsNamesAsTheyWereTyped) {
  const std::pair<const char*, const char*> names[] = {
      {"\nb,", "b"},
      {"\n\"x, \"\"y\"\"\nz\",", "x, \"y\"\nz"},
      {"\n#7,", "#7"},
      {"\n卷积,", "卷积"},
      {"\ncaf\xE9,", "café"}};
  for (const auto& [cell, name] : names) {
    ASSERT_OK_AND_ASSIGN(const Workload workload,
                         ParseWorkload(With("\nb,", cell)));
    EXPECT_EQ(workload.layers.back().name, name);
  }
}

TEST(Workload, NamesABadCellByLineAndColumn) {
  for (const char* cell :
       {"", "0", "-4", "2.5", "1.000", "1.024", "12x", "NaN", "1e-1", "1e400",
        "0x1e", "2147483648", "99999999999999999999"}) {
    EXPECT_TRUE(Fails(ParseWorkload("title\r\n\r\n" + With("1024", cell)),
                      "line 4, column c", cell));
  }
}

TEST(Workload, RefusesWhatItWouldHaveToGuess) {
  EXPECT_TRUE(Fails(ParseWorkload(""), "no header"));
  EXPECT_TRUE(Fails(ParseWorkload(kFirstRow), "no header"));
  EXPECT_TRUE(Fails(ParseWorkload("PK\3\4"), "save it as CSV"));
  EXPECT_TRUE(Fails(ParseWorkload(kHeader), "no layer"));
  EXPECT_TRUE(Fails(ParseWorkload(With(",kh,", ",r,")), "line 1", "column kh"));
  EXPECT_TRUE(Fails(ParseWorkload(With(",sh,", ",sw,")), "sw is given twice"));
  EXPECT_TRUE(
      Fails(ParseWorkload(With(",11\n", "\n")), "line 2, column count"));
  EXPECT_TRUE(
      Fails(ParseWorkload(With(",11\n", ",1,1\n")), "line 2, column 17"));
  EXPECT_TRUE(Fails(ParseWorkload(With("\nb", "\n\"b")), "line 3", "quote"));
  EXPECT_TRUE(
      Fails(ParseWorkload(Clean() + With(",", ";", kSecondRow)), "line 4"));
  EXPECT_TRUE(Fails(ParseWorkload(With("1024", "1023")), "line 2", "groups = 2",
                    "1023"));
}

TEST(Workload, LoadsAFileOrSaysWhyNot) {
  const std::string path = testing::TempDir() + "layers.csv";
  EXPECT_TRUE(Fails(LoadWorkload(path), path, "No such file", "resnext101"));
  EXPECT_TRUE(Fails(LoadWorkload(testing::TempDir()), "Is a directory"));
  std::ofstream(path) << Clean();
  ASSERT_OK_AND_ASSIGN(const Workload workload, LoadWorkload(path));
  EXPECT_EQ(workload.layers, (std::vector{First(), Second()}));
  std::ofstream(path) << With("1024", "x");
  EXPECT_TRUE(Fails(LoadWorkload(path), path + ": line 2"));
}

TEST(Workload, ResNeXtAddsUpToTheWholeNetwork) {
  ASSERT_OK_AND_ASSIGN(const Workload workload, LoadWorkload("resnext101"));
  int64_t count = 0;
  double operations = 0;
  for (const Layer& layer : workload.layers) {
    count += layer.count;
    operations += static_cast<double>(layer.count) * layer.operations();
    EXPECT_EQ(layer.DefaultName(), layer.name);
  }
  EXPECT_EQ(count, 104);
  EXPECT_EQ(operations, 2 * 7'967'948'800.0);
}

TEST(Shape, IsNamedOrPositional) {
  for (const char* text : {"name=b, C=3,h=8,w=8,k=4,kh=1,kw=1", "1,3,8,8,4,1,1",
                           "1,3,8,8,4,1,1,1,1,0,0,1,1,1", kSecondRow}) {
    ASSERT_OK_AND_ASSIGN(Layer layer, ParseShape(text));
    layer.name = "b";
    EXPECT_EQ(layer, Second()) << text;
  }
  EXPECT_TRUE(Fails(ParseShape("1,3,8,8"), "n,c,h,w,k,kh,kw"));
  EXPECT_TRUE(Fails(ParseShape("c=3,x=1"), "x=1"));
  EXPECT_TRUE(Fails(ParseShape("c=3,h=8,w=8,k=4"), "kh, kw"));
  EXPECT_TRUE(Fails(ParseShape("1,3,8,8,4,1,1,0"), "column sh", "\"0\""));
  EXPECT_TRUE(Fails(ParseShape("1,3,8,8,4,9,1"), "9x1", "8x8"));
  EXPECT_TRUE(Fails(ParseShape("2e9,2e9,2e9,2e9,1,1,1"), "2000000000x"));
}

}  // namespace
}  // namespace strider::bench
