load("//bazel:backends.bzl", "BACKEND_DEFINES")
load("//bazel:cuda.bzl", "if_cuda")
load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "qparams",
    hdrs = ["qparams.h"],
)

strider_library(
    name = "quant",
    srcs = [
        "quantize.cc",
        "quantized_conv2d.cc",
        "quantized_convolution.cc",
    ],
    hdrs = [
        "quantize.h",
        "quantized_conv2d.h",
        "quantized_convolution.h",
    ],
    implementation_deps = [
        ":conv_backend",
        ":qparams_checks",
        "//core/simd:dispatch",
        "//ops:backend_set",
        "//ops:conv_trace",
        "//ops:convolution_geometry",
        "//ops:sub_convolutions",
        "//quant/cpu:kernel_tables",
        "//quant/cpu:native_conv",
        "//quant/cpu:quantize_kernels",
    ] + select({
        "//bazel:with_xnnpack": ["//quant/xnnpack:conv"],
        "//conditions:default": [],
    }) + if_cuda(["//quant/cuda:int8_conv"]),
    local_defines = BACKEND_DEFINES,
    visibility = ["//visibility:public"],
    deps = [
        ":qparams",
        "//core",
        "//ops:conv_options",
        "//profiler:scope",
    ],
)

strider_library(
    name = "conv_backend",
    srcs = ["conv_backend.cc"],
    hdrs = [
        "conv_backend.h",
        "quantized_conv2d.h",
    ],
    implementation_deps = [":qparams_checks"],
    visibility = ["//quant:__subpackages__"],
    deps = [
        ":qparams",
        "//core",
        "//ops:backend_set",
        "//ops:conv_options",
        "//quant/cpu:int8_weights",
    ],
)

strider_library(
    name = "qparams_checks",
    srcs = ["qparams_checks.cc"],
    hdrs = ["qparams_checks.h"],
    visibility = ["//quant:__subpackages__"],
    deps = [
        ":qparams",
        "//core",
    ],
)
