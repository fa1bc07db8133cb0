load("//bazel:defs.bzl", "strider_library")

_FUNCTIONS = [
    "functions.h",
    "unary_op.h",
]

exports_files(
    _FUNCTIONS,
    visibility = ["//ops/cuda:__pkg__"],
)

strider_library(
    name = "functions",
    hdrs = _FUNCTIONS,
    visibility = ["//:internal"],
)

strider_library(
    name = "nn",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = _FUNCTIONS,
    ),
    implementation_deps = ["//ops/cpu:planning"],
    visibility = ["//visibility:public"],
    deps = [
        ":functions",
        "//core",
        "//core/simd:dispatch",
        "//ops",
        "//ops:conv_options",
        "//ops/nn/cpu",
        "//ops/nn/cpu:kernel_tables",
        "//profiler:scope",
    ],
)

strider_library(
    name = "pool_options",
    hdrs = ["pool.h"],
    visibility = ["//ops/nn/cpu:__pkg__"],
    deps = ["//ops"],
)
