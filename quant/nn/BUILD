load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

strider_library(
    name = "nn",
    srcs = [
        "elementwise.cc",
        "linear.cc",
        "pool.cc",
        "resize.cc",
    ],
    hdrs = ["nn.h"],
    copts = ["-O3"],
    implementation_deps = [
        "//ops/cpu:planning",
        "//ops/nn/cpu",
        "//quant/cpu:int8_kernels",
        "//quant/cpu:kernel_tables",
    ],
    visibility = [
        "//model:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":kernel_table",
        ":kernels",
        "//core",
        "//core/simd:dispatch",
        "//ops",
        "//ops/nn",
        "//profiler:scope",
        "//quant",
        "//quant:qparams_checks",
    ],
)

strider_library(
    name = "kernel_table",
    hdrs = ["kernels.h"],
)

strider_simd_library(
    name = "kernels",
    srcs = ["kernels.cc"],
    deps = [
        ":kernel_table",
        "//quant/cpu:kernel_parts",
    ],
)
