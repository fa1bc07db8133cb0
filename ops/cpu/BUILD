load("//bazel:defs.bzl", "strider_library")
load("//bazel:simd.bzl", "strider_simd_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "kernel",
    hdrs = [
        "float_kernels.h",
        "kernel.h",
    ],
    deps = ["//core/simd:dispatch"],
)

strider_library(
    name = "tiles",
    hdrs = [
        "float_math.h",
        "gemm_tile.h",
        "lanewise_tile.h",
        "opaque.h",
        "sliding_tile.h",
        "tile_loop.h",
        "tile_store.h",
    ],
    deps = [
        ":kernel",
        "//core/simd",
    ],
)

strider_simd_library(
    name = "float_kernels",
    srcs = ["float_kernels.cc"],
    deps = [":tiles"],
)

strider_library(
    name = "direct_conv",
    srcs = [
        "direct_conv.cc",
        "panel_loop.cc",
        "panels.cc",
        "patch.cc",
        "sliding_conv.cc",
        "tiling.cc",
    ],
    hdrs = [
        "channel_array.h",
        "conv_args.h",
        "direct_conv.h",
        "packed_filter.h",
        "panel_loop.h",
        "panels.h",
        "patch.h",
        "range.h",
        "sliding_conv.h",
        "tiling.h",
    ],
    copts = ["-O3"],
    deps = [
        ":kernel",
        "//core",
        "//core:arithmetic",
        "//core:cpu",
        "//core:status_macros",
        "//core:transpose",
        "//ops:conv_geometry",
        "//profiler:scope",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "native_conv",
    srcs = ["native_conv.cc"],
    hdrs = ["native_conv.h"],
    deps = [
        ":direct_conv",
        ":float_kernels",
        ":kernel",
        "//core:status_macros",
        "//core/simd:dispatch",
        "//ops:conv_backend",
        "//ops:packing_cache",
        "//ops/cpu/bilinear",
        "//ops/cpu/bilinear:float_kernels",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
