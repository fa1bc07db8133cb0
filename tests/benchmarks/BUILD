load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "command_test",
    size = "small",
    deps = [
        "//benchmarks/convolution:backends",
        "//benchmarks/convolution:command",
        "//profiler",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "flags_test",
    size = "small",
    deps = [
        "//benchmarks/convolution:flags",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "results_test",
    size = "small",
    deps = [
        "//benchmarks/convolution:results",
        "//measure:timing",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "shapes_test",
    size = "medium",
    deps = [
        "//benchmarks/convolution:native",
        "//benchmarks/workloads",
        "//core:isa",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "threads_test",
    size = "small",
    deps = ["//benchmarks/convolution:threads"],
)

strider_test(
    name = "workload_test",
    size = "small",
    deps = [
        "//benchmarks/workloads",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)
