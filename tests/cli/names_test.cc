// Layer names from a file stay text in every output of every command.

#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"
#include "strider/profiler/scope.h"
#include "tests/cli/command_test.h"

namespace strider::test {
namespace {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;
using testing::HasSubstr;
using testing::IsSupersetOf;
using namespace std::string_literals;

// A name, and what a reader of each format should find.
struct Name {
  std::string given;
  std::string csv;
  std::string markdown;
  std::string shown = given;  // On a terminal or a page.
  std::string json = given;
};

std::vector<Name> Names() {
  return {
      {"=1+1", "'=1+1", "=1+1"},
      {"+A1", "'+A1", "+A1"},
      {"-A1", "'-A1", "-A1"},
      {"@SUM(A1)", "'@SUM(A1)", "@SUM(A1)"},
      {R"(a,"b";'c')", R"(a,"b";'c')", R"(a,"b";'c')"},
      {R"(a|b\|c)", R"(a|b\|c)", R"(a\|b\\\|c)"},
      {"x</script><script>`[a](b)", "x</script><script>`[a](b)",
       R"(x\</script\>\<script\>\`\[a\](b))"},
      {"a\nb\tc", "a\nb\tc", R"(a\\x0ab\\x09c)", R"(a\x0ab\x09c)"},
      {"a\0b\x1b(0"s, R"(a\x00b\x1b(0)", R"(a\\x00b\\x1b(0)",
       R"(a\x00b\x1b(0)"},
      {"卷\xff", R"(卷\xff)", R"(卷\\xff)", R"(卷\xff)", "卷\xef\xbf\xbd"},
  };
}

Strings Each(std::string Name::*form) {
  Strings all;
  for (const Name& name : Names()) all.push_back(name.*form);
  return all;
}

// Protocol buffers' fields, by their numbers in onnx.proto.
std::string Varint(size_t n) {
  if (n < 128) return {static_cast<char>(n)};
  return static_cast<char>(n | 128) + Varint(n >> 7);
}
std::string Field(size_t number, size_t value) {
  return Varint(number << 3) + Varint(value);
}
std::string Field(size_t number, const std::string& bytes) {
  return Varint(number << 3 | 2) + Varint(bytes.size()) + bytes;
}

// A chain of convolutions of one weight, 1, on a 1x1x2x2 input.
std::string ChainOf(const Strings& names) {
  const auto axis = [](size_t size) { return Field(1, Field(1, size)); };
  const std::string shape = axis(1) + axis(1) + axis(2) + axis(2);
  std::string graph =
      Field(11,
            Field(1, "x") + Field(2, Field(1, Field(1, 1) + Field(2, shape)))) +
      Field(5, Field(1, 1) + Field(1, 1) + Field(1, 1) + Field(1, 1) +
                   Field(2, 1) + Field(8, "w") + Field(9, "\0\0\x80\x3f"s));
  std::string value = "x";
  for (const std::string& name : names) {
    graph += Field(1, Field(1, value) + Field(1, "w") + Field(2, value + "x") +
                          Field(3, name) + Field(4, "Conv"));
    value += 'x';
  }
  return Field(1, 8) + Field(7, graph + Field(12, Field(1, value))) +
         Field(8, Field(2, 17));
}

// The first cell of each row of RFC 4180. All rows must be as long.
Strings FirstColumnOfCsv(const std::string& csv) {
  std::vector<Strings> rows = {{""}};
  bool quoted = false;
  for (size_t i = 0; i + 1 < csv.size(); ++i) {
    if (csv[i] == '"' && !(quoted && csv[i + 1] == '"')) {
      quoted = !quoted;
    } else if (!quoted && csv[i] == ',') {
      rows.back().emplace_back();
    } else if (!quoted && csv[i] == '\n') {
      rows.emplace_back(1);
    } else {
      rows.back().back() += csv[i] == '"' ? csv[i++] : csv[i];
    }
  }
  Strings column;
  for (const Strings& row : rows) {
    EXPECT_EQ(row.size(), rows[0].size()) << row[0];
    column.push_back(row[0]);
  }
  return column;
}

Strings NamesIn(const Json& objects) {
  Strings names;
  for (const Json& object : objects) names.push_back(object.at("name"));
  return names;
}

// Each name starts a line, and nothing could command a terminal.
void ExpectLines(const std::string& text, const Strings& names,
                 const std::string& margin = "") {
  for (const std::string& name : names) {
    EXPECT_THAT(text, HasSubstr(absl::StrCat("\n", margin, name, " ")));
  }
  EXPECT_EQ(text.find_first_of("\0\t\r\x1b\xff"s), std::string::npos);
}

// The data ends where a browser would end it.
Json DataOf(const std::string& page) {
  const std::string_view tag = R"(id="data">)";
  const size_t start = page.find(tag) + tag.size();
  return Json::parse(page.substr(start, page.find('<', start) - start));
}

class NamesTest : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    std::ofstream(folder() / "m.onnx") << ChainOf(Each(&Name::given));
  }

  void ExpectTables(const std::string& command) {
    ExpectLines(Text(command + "table"), Each(&Name::shown));
    ExpectLines(Text(command + "markdown"), Each(&Name::markdown), "| ");
    EXPECT_THAT(FirstColumnOfCsv(Shell("./strider " + command + "csv").out),
                IsSupersetOf(Each(&Name::csv)));
  }
};

TEST_F(NamesTest, InProfiles) {
  const std::string command = "profile m.onnx --format ";
  ExpectTables(command);
  EXPECT_EQ(NamesIn(Json::parse(Text(command + "json"))["models"][0]["layers"]),
            Each(&Name::json));
  Strings shown;
  const Json page = DataOf(Text(command + "html --view tape"));
  for (const Json& row : page["models"][0]["rows"]) {
    shown.push_back(row["cells"][0]);
  }
  EXPECT_EQ(shown, Each(&Name::shown));
}

TEST_F(NamesTest, InQuantizationReportsAndTheNewModel) {
  Write("x.npy", {1, 2, 3, 4}, {1, 1, 2, 2});
  const std::string command =
      "quantize m.onnx --data x.npy -o q.onnx --runs 0 --format ";
  ExpectTables(command);
  EXPECT_EQ(NamesIn(Json::parse(Text(command + "json"))["layers"]),
            Each(&Name::json));
  EXPECT_EQ(NamesIn(DataOf(Text(command + "html"))["quantization"]["layers"]),
            Each(&Name::shown));
  ExpectLines(Text("profile q.onnx"), Each(&Name::shown));
}

TEST_F(NamesTest, InComparisons) {
  Text("profile m.onnx -t --runs 1 --patience 0 -o m.json");
  // JSON has lost the last name's byte that is not UTF-8.
  const auto but_last = [](const Strings& all) {
    return Strings(all.begin(), all.end() - 1);
  };
  ExpectLines(Text("compare m.json m.json -v"), but_last(Each(&Name::shown)));
  ExpectLines(Text("compare m.json m.json -v --format markdown"),
              but_last(Each(&Name::markdown)), "| ");
}

TEST_F(NamesTest, InTraces) {
  if (!profiler::kTracingCompiledIn) GTEST_SKIP() << "tracing is compiled out";
  ASSERT_EQ(Shell("./strider profile m.onnx --runs 1 --trace t").exit_code, 0);
  EXPECT_THAT(NamesIn(Json::parse(Shell("cat t/*").out)["traceEvents"]),
              IsSupersetOf(Each(&Name::json)));
}

TEST_F(NamesTest, InErrors) {
  const std::string file = "'a\n\x1b\xff.npy'";
  ExpectRefusal("observe " + file, R"(a\x0a\x1b\xff.npy)");
  ExpectRefusal("run m.onnx -o y.npy -i " + file, R"(a\x0a\x1b\xff.npy)");
  ExpectRefusal("profile " + file, R"(\xff.npy: cannot open)");
}

}  // namespace
}  // namespace strider::test
