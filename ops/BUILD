load("//bazel:backends.bzl", "BACKEND_DEFINES")
load("//bazel:cuda.bzl", "if_cuda")
load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

# The backends are implementation_deps, so that linking one recompiles nothing that uses this.
strider_library(
    name = "ops",
    srcs = [
        "conv2d.cc",
        "convolution.cc",
    ],
    hdrs = [
        "conv2d.h",
        "convolution.h",
    ],
    implementation_deps = [
        ":backend_set",
        ":conv_access",
        ":conv_backend",
        ":conv_trace",
        ":convolution_geometry",
        ":sub_convolutions",
        "//ops/cpu:native_conv",
        "//ops/cpu:planning",
    ] + select({
        "//bazel:with_xnnpack": ["//ops/xnnpack:conv"],
        "//conditions:default": [],
    }) + if_cuda(["//ops/cuda:float_conv"]),
    local_defines = BACKEND_DEFINES,
    visibility = ["//visibility:public"],
    deps = [
        ":conv_options",
        "//core",
        "//profiler:scope",
    ],
)

strider_library(
    name = "backend_set",
    hdrs = ["backend_set.h"],
    deps = ["//core"],
)

strider_library(
    name = "conv_access",
    hdrs = [
        "conv2d.h",
        "conv_access.h",
        "convolution.h",
    ],
    visibility = ["//:internal"],
    deps = [
        ":conv_options",
        "//core",
    ],
)

strider_library(
    name = "conv_backend",
    hdrs = ["conv_backend.h"],
    deps = [
        ":backend_set",
        ":conv_geometry",
        ":conv_options",
        "//core",
    ],
)

strider_library(
    name = "conv_options",
    hdrs = [
        "conv_options.h",
        "convolution_options.h",
    ],
    visibility = ["//:internal"],
)

strider_library(
    name = "extras",
    hdrs = ["extras.h"],
    visibility = ["//:internal"],
    deps = ["//ops/nn:functions"],
)

strider_library(
    name = "conv_geometry",
    srcs = ["conv_geometry.cc"],
    hdrs = [
        "conv2d.h",
        "conv_geometry.h",
    ],
    deps = [
        ":conv_options",
        ":extras",
        "//core",
    ],
)

strider_library(
    name = "convolution_geometry",
    srcs = ["convolution_geometry.cc"],
    hdrs = ["convolution_geometry.h"],
    visibility = [
        "//model/cuda:__pkg__",
        "//ops:__subpackages__",
        "//quant:__subpackages__",
        "//tests/ops:__pkg__",
    ],
    deps = [
        ":conv_geometry",
        ":conv_options",
        "//core",
    ],
)

strider_library(
    name = "sub_convolutions",
    srcs = ["sub_convolutions.cc"],
    hdrs = ["sub_convolutions.h"],
    visibility = [
        "//ops:__subpackages__",
        "//quant:__subpackages__",
        "//tests/ops:__pkg__",
    ],
    deps = [
        ":conv_geometry",
        ":convolution_geometry",
        "//core",
    ],
)

strider_library(
    name = "packing_cache",
    hdrs = ["packing_cache.h"],
    deps = ["//profiler:scope"],
)

strider_library(
    name = "conv_trace",
    srcs = ["conv_trace.cc"],
    hdrs = ["conv_trace.h"],
    deps = [
        ":conv_geometry",
        ":convolution_geometry",
        "//core",
        "//profiler:scope",
    ],
)
