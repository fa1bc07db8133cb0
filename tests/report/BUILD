load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "table_test",
    size = "small",
    deps = [
        "//report:table",
        "//report:terminal_text",
        "//tests/support:status_matchers",
    ],
)
