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
    ],
    hdrs = [
        "quantize.h",
        "quantized_conv2d.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":qparams",
        ":qparams_checks",
        "//core",
        "//core:arithmetic",
        "//core:status_macros",
        "//core/simd:dispatch",
        "//ops:conv_options",
        "//ops:conv_trace",
        "//ops/cpu:direct_conv",
        "//profiler:scope",
        "//quant/cpu:int8_forms",
        "//quant/cpu:int8_kernels",
        "//quant/cpu:kernel_tables",
        "//quant/cpu:quantize_kernels",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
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
        "//core:status_macros",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)
