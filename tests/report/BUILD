load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "table_test",
    size = "small",
    deps = [
        "//report:table",
        "//report:terminal_text",
        "//report:units",
        "//tests/support:status_matchers",
    ],
)
