load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//ops:__subpackages__",
    "//quant:__subpackages__",
])

strider_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    hdrs = [
        "epilogue_args.h",
        "kernel.h",
    ],
    deps = ["//core/simd:dispatch"],
)

strider_library(
    name = "gemm",
    hdrs = [
        "block_scaler.h",
        "dot_tile.h",
        "float_epilogue.h",
        "float_math.h",
        "inner_product_tile.h",
        "long_sums.h",
        "microkernel.h",
        "pair_math.h",
        "register_tile.h",
        "scaled_tile.h",
        "tile_loop.h",
        "tile_store.h",
    ],
    deps = [
        ":kernel",
        "//core/simd",
    ],
)

strider_library(
    name = "amx",
    hdrs = [
        "amx_kernel.h",
        "amx_rows.h",
        "amx_scaled_kernel.h",
    ],
    deps = [
        ":gemm",
        "//core/simd",
    ],
)
