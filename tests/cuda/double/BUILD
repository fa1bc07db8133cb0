load("//bazel:cuda.bzl", "strider_cuda_library")

# A program's own definitions go before those of its shared libraries, so linking this is enough.
strider_cuda_library(
    name = "double",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//tests/cuda:__pkg__"],
    deps = [
        "//observers/cuda:kernels",
        "//ops/cuda:kernels",
        "//quant/cuda:kernels",
        "@strider_cuda//:cudnn",
        "@strider_cuda//:cupti",
    ],
    alwayslink = True,
)
