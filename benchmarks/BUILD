load("//bazel:defs.bzl", "strider_binary")

strider_binary(
    name = "conv",
    deps = ["//benchmarks/convolution:main"],
)
