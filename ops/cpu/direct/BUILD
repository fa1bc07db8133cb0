load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "kernels",
    hdrs = ["kernels.h"],
    deps = ["//ops/cpu/gemm:kernel"],
)

strider_library(
    name = "kernel_parts",
    hdrs = [
        "diagonal_tile.h",
        "float_slider.h",
        "sliding_tile.h",
        "spread.h",
    ],
    deps = [
        ":kernels",
        "//core/simd",
        "//ops/cpu/gemm",
    ],
)

strider_library(
    name = "direct",
    srcs = glob(["*.cc"]),
    hdrs = [
        "conv.h",
        "cost.h",
        "depth.h",
        "packed_filter.h",
        "panel_loop.h",
        "panels.h",
        "patch.h",
        "prefetch_plan.h",
        "sliding_patch.h",
        "tiling.h",
    ],
    copts = ["-O3"],
    deps = [
        ":kernels",
        "//core",
        "//core:cpu",
        "//core:transpose",
        "//ops:conv_geometry",
        "//ops/cpu:planning",
        "//ops/cpu:tensor_maps",
        "//profiler:scope",
    ],
)
