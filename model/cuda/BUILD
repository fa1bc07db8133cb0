load("//bazel:cuda.bzl", "if_cuda")
load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "cuda",
    srcs = if_cuda(
        [
            "lowering.cc",
            "products.cc",
            "resize.cc",
        ],
        otherwise = ["no_lowering.cc"],
    ),
    hdrs = glob(["*.h"]),
    implementation_deps = if_cuda([
        "//core:transfer",
        "//ops",
        "//core:transpose",
        "//ops:convolution_geometry",
        "//ops/cuda:float_math",
        "//ops/cuda:map",
        "//ops/nn/cpu",
    ]),
    visibility = ["//model/runtime:__pkg__"],
    deps = [
        "//model/analysis",
        "//model/cpu",
    ],
)
