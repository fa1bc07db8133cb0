#include <string>
#include <utility>

#include "strider/tests/profiler/recording.h"

namespace strider::profiler {
namespace {

using test::Fails;

TEST(TableTest, ShowsEveryColumnAligned) {
  const Summary summary{.rows = {{.name = "卷积\t",
                                  .calls = 4,
                                  .self_ns = 500,
                                  .total_ns = 2'000'000,
                                  .self_net_bytes = -1536,
                                  .net_bytes = 12,
                                  .peak_bytes = 3 << 20},
                                 {.name = "tiles",
                                  .category = Category::kWorkerShare,
                                  .calls = 8,
                                  .total_ns = 3'900'000},
                                 {.name = "conv",
                                  .input_shapes = "[[1, 3]]",
                                  .stack = {"f()", "main"},
                                  .calls = 2,
                                  .self_ns = 1'999'500,
                                  .total_ns = 1'999'500,
                                  .flops = 3'999'000}},
                        .self_ns = 2'000'000,
                        .peak_bytes = 4 << 20,
                        .profile_memory = true};
  ASSERT_OK_AND_ASSIGN(const std::string table, summary.Table());
  EXPECT_EQ("\n" + table, R"(
Name                  Self CPU %  Self CPU  CPU total %  CPU total  CPU time avg  CPU Mem  Self CPU Mem  Peak CPU Mem  # of Calls  Total FLOPs  GFLOP/s  Input Shapes  Source Location
--------------------  ----------  --------  -----------  ---------  ------------  -------  ------------  ------------  ----------  -----------  -------  ------------  ---------------
conv                      99.97%   2.000ms       99.97%    2.000ms     999.750us      0 B           0 B           0 B           2       3.999M     2.00  [[1, 3]]      f() < main
卷积\x09                   0.03%     500ns      100.00%    2.000ms     500.000us     12 B     -1.50 KiB      3.00 MiB           4
tiles [worker share]                                       3.900ms     487.500us      0 B           0 B           0 B           8
--------------------  ----------  --------  -----------  ---------  ------------  -------  ------------  ------------  ----------  -----------  -------  ------------  ---------------
Self CPU time total: 2.000ms
Peak memory: 4.00 MiB
)");
}

TEST(TableTest, EachKeyPutsItsLargestRowFirst) {
  const Summary summary{
      .rows = {{.name = "self_cpu_time_total", .calls = 1, .self_ns = 9},
               {.name = "cpu_time_total", .calls = 5, .total_ns = 10},
               {.name = "cpu_time", .calls = 1, .total_ns = 9},
               {.name = "count", .calls = 9},
               {.name = "self_cpu_memory_usage", .self_net_bytes = 9},
               {.name = "cpu_memory_usage", .net_bytes = 9},
               {.name = "cpu_memory_peak", .peak_bytes = 9},
               {.name = "flops", .flops = 9}}};
  for (const SummaryRow& best : summary.rows) {
    ASSERT_OK_AND_ASSIGN(const std::string one,
                         summary.Table({.sort_by = best.name, .row_limit = 1}));
    ASSERT_OK_AND_ASSIGN(const std::string all,
                         summary.Table({.row_limit = -1}));
    for (const SummaryRow& row : summary.rows) {
      const std::string line = "\n" + row.name + " ";
      EXPECT_EQ(one.find(line) != std::string::npos, &row == &best) << one;
      EXPECT_NE(all.find(line), std::string::npos);
    }
    EXPECT_NE(one.find("Rows shown: 1 of 8"), std::string::npos);
  }
}

TEST(TableTest, BadOptionsFailEvenWithNoRows) {
  const Summary empty = KeyAverages(Trace{});
  EXPECT_OK(empty.Table({.row_limit = 0}));
  EXPECT_TRUE(Fails(empty.Table({.sort_by = "speed"}), "\"speed\"",
                    "self_cpu_time_total"));
  EXPECT_TRUE(Fails(empty.Table({.row_limit = -2}), "row_limit is -2"));
}

TEST(KeyAveragesTest, AddsUpByNameAndCategory) {
  const Summary summary =
      KeyAverages({.spans = {{.end_ns = 10, .self_ns = 4, .peak_bytes = 8},
                             {.end_ns = 30, .self_ns = 5, .peak_bytes = 6},
                             {.end_ns = 7, .category = Category::kWorkerShare}},
                   .names = {"conv"}});
  ASSERT_EQ(summary.rows.size(), 2U);
  EXPECT_EQ(summary.rows[0].calls, 2);
  EXPECT_EQ(summary.rows[0].self_ns, 9);
  EXPECT_EQ(summary.rows[0].total_ns, 40);
  EXPECT_EQ(summary.rows[0].average_ns(), 20);
  EXPECT_EQ(summary.rows[0].peak_bytes, 8);
  EXPECT_EQ(summary.rows[1].total_ns, 7);
}

}  // namespace
}  // namespace strider::profiler
