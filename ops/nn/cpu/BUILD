load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

exports_files(
    ["pool_axis.h"],
    visibility = ["//ops/cuda:__pkg__"],
)

strider_library(
    name = "cpu",
    srcs = [
        "attention.cc",
        "checks.cc",
        "drivers.cc",
        "loop_nest.cc",
        "product.cc",
        "resample.cc",
    ],
    hdrs = [
        "attention.h",
        "checks.h",
        "drivers.h",
        "loop_nest.h",
        "product.h",
        "resample.h",
    ],
    copts = ["-O3"],
    implementation_deps = [
        "//ops/cpu:float_kernels",
        "//ops/cpu:kernel_table",
    ],
    visibility = [
        "//model:__subpackages__",
        "//ops/nn:__pkg__",
        "//quant/nn:__pkg__",
    ],
    deps = [
        ":kernel_tables",
        ":kernels",
        "//core",
        "//core:transpose",
        "//core/simd:dispatch",
        "//ops",
        "//ops:conv_geometry",
        "//ops/cpu/gemm:kernel",
        "//ops/nn:pool_options",
    ],
)

strider_library(
    name = "kernel_tables",
    hdrs = [
        "kernels.h",
        "pool_axis.h",
    ],
    visibility = [
        "//ops/cuda:__pkg__",
        "//ops/nn:__pkg__",
    ],
    deps = ["//ops/cpu/gemm:kernel"],
)

strider_library(
    name = "vectors",
    hdrs = [
        "strided.h",
        "vector_math.h",
    ],
    visibility = ["//ops/cpu:__pkg__"],
    deps = ["//core/simd"],
)

strider_simd_library(
    name = "kernels",
    srcs = [
        "group_kernels.cc",
        "group_norm_kernels.cc",
        "map_kernels.cc",
        "pool_kernels.cc",
        "resample_kernels.cc",
    ],
    deps = [
        ":kernel_tables",
        ":vectors",
    ],
)
