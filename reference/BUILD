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
        "//core:status_macros",
        "//core:tensor",
        "//ops:conv_options",
        "//quant:qparams",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

strider_library(
    name = "geometry",
    srcs = ["geometry.cc"],
    hdrs = ["geometry.h"],
    deps = [
        "//core:status_macros",
        "//core:tensor",
        "//ops:conv_options",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
