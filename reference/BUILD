load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//visibility:private"])

strider_library(
    name = "reference",
    srcs = [
        "conv.cc",
        "quantized_conv.cc",
    ],
    hdrs = [
        "conv.h",
        "quantized_conv.h",
    ],
    visibility = [
        "//benchmarks:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":geometry",
        "//core:tensor",
        "//ops:conv_options",
        "//quant:qparams",
    ],
)

strider_library(
    name = "geometry",
    srcs = ["geometry.cc"],
    hdrs = ["geometry.h"],
    deps = [
        "//core:tensor",
        "//ops:conv_options",
    ],
)
