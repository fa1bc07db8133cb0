load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "scale_rule_test",
    size = "small",
    deps = [
        "//quant/scale",
        "//tests/support:status_matchers",
    ],
)
