load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "conv_test",
    size = "small",
    deps = [
        "//reference",
        "//tests/support:status_matchers",
    ],
)
