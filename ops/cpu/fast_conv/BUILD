load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "fast_conv",
    srcs = [
        "choice.cc",
        "conv.cc",
        "filter.cc",
        "float_accuracy.cc",
        "tasks.cc",
        "tile_grid.cc",
        "workspace.cc",
    ],
    hdrs = [
        "choice.h",
        "filter.h",
        "float_accuracy.h",
        "tasks.h",
        "tile_grid.h",
        "workspace.h",
    ],
    copts = ["-O3"],
    deps = [
        ":kernels",
        "//core",
        "//core:cpu",
        "//ops:conv_geometry",
        "//ops:conv_options",
        "//ops/cpu:planning",
        "//ops/cpu:tensor_maps",
        "//ops/cpu/direct",
    ],
)

strider_library(
    name = "schemes",
    hdrs = ["schemes.h"],
    visibility = ["//:internal"],
)

strider_library(
    name = "kernels",
    hdrs = ["kernels.h"],
    deps = [
        ":schemes",
        "//ops/cpu/gemm:kernel",
    ],
)

strider_library(
    name = "kernel_parts",
    hdrs = [
        "axis_transforms.h",
        "batched_gemm.h",
        "prefetcher.h",
        "tile_transforms.h",
    ],
    deps = [
        ":kernels",
        "//core/simd",
        "//ops/cpu/gemm",
    ],
)

strider_simd_library(
    name = "float_kernels",
    srcs = ["float_kernels.cc"],
    deps = [
        ":kernel_parts",
        "//ops/cpu/gemm",
    ],
)
