load("//bazel:defs.bzl", "strider_binary")

strider_binary(
    name = "conv",
    deps = ["//benchmarks/convolution:main"],
)

strider_binary(
    name = "profiler",
    srcs = ["profiler.cc"],
    deps = [
        "//core:user_path",
        "//profiler",
        "@abseil-cpp//absl/strings",
        "@google_benchmark//:benchmark",
    ],
)
