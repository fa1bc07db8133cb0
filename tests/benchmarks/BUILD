load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "conv_test",
    srcs = [
        "command_test.cc",
        "flags_test.cc",
        "results_test.cc",
        "threads_test.cc",
        "workload_test.cc",
    ],
    deps = [
        "//benchmarks/convolution:backends",
        "//benchmarks/convolution:command",
        "//benchmarks/convolution:flags",
        "//benchmarks/convolution:results",
        "//benchmarks/convolution:threads",
        "//benchmarks/workloads",
        "//measure:timing",
        "//profiler",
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

sh_test(
    name = "observers_test",
    srcs = ["observers_test.sh"],
    data = ["//benchmarks:observers"],
)
