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
)

strider_library(
    name = "gemm",
    hdrs = [
        "float_epilogue.h",
        "float_math.h",
        "microkernel.h",
        "register_tile.h",
        "tile_loop.h",
        "tile_store.h",
    ],
    deps = [
        ":kernel",
        "//core/simd",
    ],
)
