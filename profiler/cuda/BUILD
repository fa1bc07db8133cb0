load("//bazel:cuda.bzl", "strider_cuda_library")

strider_cuda_library(
    name = "activities",
    srcs = ["activities.cc"],
    hdrs = ["activities.h"],
    deps = [
        "//profiler:trace",
        "@strider_cuda//:cupti",
    ],
)

strider_cuda_library(
    name = "cupti_recorder",
    srcs = ["cupti_recorder.cc"],
    implementation_deps = [
        ":activities",
        "//core/cuda:allocator",
        "//core/cuda:runtime",
        "//profiler:gpu_recorder",
        "//profiler:thread_log",
    ],
    visibility = ["//profiler:__pkg__"],
)
