load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "report_test",
    srcs = [
        "compare_test.cc",
        "html_test.cc",
        "table_test.cc",
    ],
    data = ["//tests/cli:data/profile_v1.json"],
    deps = [
        "//core/text",
        "//report:table",
        "//report:units",
        "//report/compare",
        "//report/html",
        "//tests/support:status_matchers",
    ],
)
