load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "ops",
    srcs = ["conv2d.cc"],
    hdrs = ["conv2d.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":conv_geometry",
        ":conv_options",
        ":conv_trace",
        ":packing_cache",
        "//core",
        "//core:status_macros",
        "//core/simd:dispatch",
        "//ops/cpu:direct_conv",
        "//ops/cpu:float_kernels",
        "//ops/cpu:kernel",
        "//ops/cpu/winograd",
        "//profiler:scope",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "conv_options",
    hdrs = ["conv_options.h"],
    visibility = ["//:internal"],
)

strider_library(
    name = "conv_geometry",
    srcs = ["conv_geometry.cc"],
    hdrs = ["conv_geometry.h"],
    deps = [
        ":conv_options",
        "//core",
        "//core:status_macros",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "packing_cache",
    hdrs = ["packing_cache.h"],
    deps = [
        "//core:status_macros",
        "//profiler:scope",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "conv_trace",
    srcs = ["conv_trace.cc"],
    hdrs = ["conv_trace.h"],
    deps = [
        ":conv_geometry",
        "//core",
        "//profiler:scope",
    ],
)
