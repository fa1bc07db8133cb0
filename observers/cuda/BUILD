load("//bazel:cuda.bzl", "strider_cuda_kernels", "strider_cuda_library")

exports_files(
    ["gpu_observer.h"],
    visibility = ["//tests/docs:__pkg__"],
)

strider_cuda_kernels(
    name = "kernels",
    src = "kernels.cu",
    hdrs = ["kernels.h"],
    other_hdrs = ["//observers:range_update.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//observers:range_update"],
)

strider_cuda_library(
    name = "cuda",
    srcs = ["gpu_observer.cc"],
    hdrs = ["gpu_observer.h"],
    implementation_deps = [
        ":kernels",
        "//core/cuda:gpu",
        "//observers:catalog",
        "//observers:channel_geometry",
        "//profiler:scope",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//core",
        "//observers",
    ],
)
