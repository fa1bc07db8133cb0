load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "table_test",
    size = "small",
    deps = [
        "//core/text",
        "//report:table",
        "//report:units",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "profile_test",
    size = "small",
    srcs = [
        "compare_test.cc",
        "html_test.cc",
    ],
    data = ["//tests/cli:data/profile_v1.json"],
    deps = [
        "//report/compare",
        "//report/html",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)
