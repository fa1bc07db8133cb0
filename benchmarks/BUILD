load("//bazel:backends.bzl", "BACKEND_DEFINES")
load("//bazel:cuda.bzl", "if_cuda", "strider_cuda_library")
load("//bazel:defs.bzl", "strider_binary", "strider_library")

strider_binary(
    name = "conv",
    visibility = ["//tests/cli:__pkg__"],
    deps = ["//benchmarks/convolution:main"],
)

strider_library(
    name = "build_note",
    hdrs = ["build_note.h"],
    visibility = ["//benchmarks/convolution:__pkg__"],
    deps = ["@google_benchmark//:benchmark"],
)

strider_binary(
    name = "nn",
    srcs = ["nn.cc"],
    deps = [
        ":build_note",
        "//core/io:user_path",
        "//ops/nn",
        "@google_benchmark//:benchmark",
    ],
)

strider_binary(
    name = "profiler",
    srcs = ["profiler.cc"],
    deps = [
        ":build_note",
        "//core/io:user_path",
        "//profiler",
        "@google_benchmark//:benchmark",
    ],
)

strider_binary(
    name = "observers",
    visibility = ["//tests/benchmarks:__pkg__"],
    deps = [":observers_main"],
)

strider_library(
    name = "observers_main",
    srcs = ["observers_main.cc"],
    local_defines = BACKEND_DEFINES,
    visibility = ["//tests/cuda:__pkg__"],
    deps = [
        ":build_note",
        "//core/io:user_path",
        "//core/simd:dispatch",
        "//measure:roofs",
        "//measure:timing",
        "//observers",
        "//observers:catalog",
        "//report:table",
        "@cli11",
        "@google_benchmark//:benchmark",
    ] + if_cuda([":gpu_observers"]),
)

strider_cuda_library(
    name = "gpu_observers",
    srcs = ["gpu_observers.cc"],
    hdrs = ["gpu_observers.h"],
    deps = [
        "//core:transfer",
        "//observers",
        "//observers/cuda",
        "@google_benchmark//:benchmark",
    ],
)

strider_binary(
    name = "model",
    srcs = ["model_main.cc"],
    deps = [
        "//core:npy",
        "//core/io:user_path",
        "//measure:timing",
        "//model",
        "//model/onnx",
        "//model/onnx:reader",
    ],
)

strider_binary(
    name = "serve",
    srcs = ["serve_main.cc"],
    deps = [
        "//cli/common:shape_flag",
        "//core/io:user_path",
        "//measure:timing",
        "//model:session",
        "//model/graph",
    ],
)
