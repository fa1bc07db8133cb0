#include "strider/report/table.h"

#include <cmath>
#include <string>

#include "strider/core/text/text.h"
#include "strider/report/document.h"
#include "strider/report/units.h"
#include "strider/tests/support/status_matchers.h"

namespace strider {
namespace {

TEST(TableTest, AlignsColumns) {
  Table table({{"layer", Align::kLeft}, {"ms"}, {"note", Align::kLeft}});
  ASSERT_OK(table.AddRow({"conv1", Cell::Fixed(12.3456, 2), "first"}));
  ASSERT_OK(table.AddRow({"classifier", Cell::Integer(-7), {}}));
  EXPECT_EQ(RenderText(table),
            "layer          ms  note\n"
            "----------  -----  -----\n"
            "conv1       12.35  first\n"
            "classifier     -7\n");
}

TEST(TableTest, AlignsWideCombiningAndEscapedCharacters) {
  Table table({{"name", Align::kLeft}, {"n"}});
  ASSERT_OK(table.AddRow({"卷积", "1"}));
  ASSERT_OK(table.AddRow({"e\u0301", "2"}));
  ASSERT_OK(table.AddRow({"a\n", "3"}));
  EXPECT_EQ(RenderText(table),
            "name   n\n"
            "-----  -\n"
            "卷积   1\n"
            "e\u0301      2\n"
            "a\\x0a  3\n");
}

TEST(TableTest, RefusesARowOfTheWrongLength) {
  Table table({{"a"}, {"b"}});
  EXPECT_TRUE(test::Fails(table.AddRow({"x"}), "1 cells", "2 columns"));
  EXPECT_EQ(RenderCsv(table), "a,b\n");
}

TEST(TableTest, CsvKeepsTextAsTextAndNumbersAsNumbers) {
  Table table({{"=name"}, {"value"}});
  ASSERT_OK(table.AddRow({"-1", Cell::Integer(-1)}));
  ASSERT_OK(table.AddRow({" +A1", Cell::Significant(-1.23456e-9, 3)}));
  ASSERT_OK(table.AddRow({"@x,\"y\"\nz", Cell::Fixed(-INFINITY, 1)}));
  ASSERT_OK(table.AddRow({"a-b;=c", {}}));
  EXPECT_EQ(RenderCsv(table),
            "'=name,value\n"
            "'-1,-1\n"
            "' +A1,-1.23e-09\n"
            "\"'@x,\"\"y\"\"\nz\",'-inf\n"
            "\"a-b;=c\",\n");
}

TEST(TableTest, CsvKeepsARowOfOneBlank) {
  Table table({Column{"a"}});
  ASSERT_OK(table.AddRow({Cell()}));
  EXPECT_EQ(RenderCsv(table), "a\n\"\"\n");
}

TEST(TerminalSafeTest, EscapesOnlyWhatCouldCommandATerminal) {
  EXPECT_EQ(TerminalSafe("größe 卷 😀"), "größe 卷 😀");
  EXPECT_EQ(TerminalSafe("\x1b[2J\x7f"), "\\x1b[2J\\x7f");
  EXPECT_EQ(TerminalSafe(std::string(1, '\0')), "\\x00");
  EXPECT_EQ(TerminalSafe("\xc2\x9b"), "\\xc2\\x9b");
  const std::string right_to_left_override = {'\xe2', '\x80', '\xae'};
  EXPECT_EQ(TerminalSafe(right_to_left_override), "\\xe2\\x80\\xae");
}

TEST(TerminalSafeTest, EscapesInvalidUtf8) {
  EXPECT_EQ(TerminalSafe("\xff"), "\\xff");
  EXPECT_EQ(TerminalSafe("\xe5\x8d"), "\\xe5\\x8d");
  EXPECT_EQ(TerminalSafe("\xe5 ok"), "\\xe5 ok");
  EXPECT_EQ(TerminalSafe("\xc0\xaf"), "\\xc0\\xaf");
  EXPECT_EQ(TerminalSafe("\xed\xa0\x80"), "\\xed\\xa0\\x80");
}

TEST(TableTest, FitsATerminal) {
  Table table({{"name", Align::kLeft}, {"first"}, {"second"}});
  ASSERT_OK(table.AddRow({"features.denseblock1.layer12.conv1", "1", "2"}));
  EXPECT_EQ(RenderText(table, 49), RenderText(table));
  EXPECT_EQ(RenderText(table, 40),
            "name                       first  second\n"
            "-------------------------  -----  ------\n"
            "...seblock1.layer12.conv1      1       2\n");
  EXPECT_EQ(RenderText(table, 24),
            "name        first\n"
            "----------  -----\n"
            "...2.conv1      1\n"
            "\n"
            "name        second\n"
            "----------  ------\n"
            "...2.conv1       2\n");
  EXPECT_EQ(TerminalTail("卷积卷积", 6), "...积");
}

TEST(TableTest, KeepsTextAsTextInMarkdown) {
  Table table({{"name", Align::kLeft}, {"lat[%]"}});
  ASSERT_OK(table.AddRow({"a|b_c _d_ <i>*\n", Cell::Integer(3)}));
  EXPECT_EQ(RenderMarkdown(table), R"(| name | lat\[%\] |
|---|---:|
| a\|b_c \_d\_ \<i\>\*\\x0a | 3 |
)");
}

TEST(UnitsTest, KeepThreeDigits) {
  EXPECT_EQ(HumanCount(999), "999");
  EXPECT_EQ(HumanCount(999600), "1.00 M");
  EXPECT_EQ(HumanCount(9996), "10.0 K");
  EXPECT_EQ(HumanCount(1814073344), "1.81 G");
  EXPECT_EQ(HumanBytes(0), "0 B");
  EXPECT_EQ(HumanBytes(-3211264), "-3.06 MiB");
  EXPECT_EQ(HumanTime(0.04561), "45.6 us");
  EXPECT_EQ(HumanTime(1200), "1.20 s");
  EXPECT_EQ(HumanTime(2e6), "2000 s");
}

TEST(TerminalSafeTest, CanEscapeCodePoints) {
  EXPECT_EQ(
      TerminalSafe("a\n\xc2\x9b\xe2\x80\xa8\xff\u5377", Escape::kCodePoints),
      "a\\x0a\\x9b\\u2028\uFFFD\u5377");
}

TEST(DocumentTest, SeparatesBlocksAndEscapesForItsFormat) {
  const auto text = [](DocumentStyle style) {
    Document page(style);
    page.AddHeading("a*");
    page.AddLines({});
    page.AddTable(Table({{"n"}}));
    page.AddLines({"b\n", "c"});
    return page.text();
  };
  EXPECT_EQ(text({}), "a*\n\nn\n-\n\nb\\x0a\nc\n");
  EXPECT_EQ(text({.markdown = true}),
            "### a\\*\n\n| n |\n|---:|\n\n- b\\\\x0a\n- c\n");
}

}  // namespace
}  // namespace strider
