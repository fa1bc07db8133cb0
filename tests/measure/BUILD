load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "timing_test",
    size = "small",
    deps = [
        "//measure:timing",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "run_queue_test",
    size = "small",
    deps = ["//measure:run_queue"],
)
