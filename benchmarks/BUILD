load("//bazel:defs.bzl", "strider_binary")

strider_binary(
    name = "conv",
    deps = ["//benchmarks/convolution:main"],
)

strider_binary(
    name = "nn",
    srcs = ["nn.cc"],
    deps = [
        "//ops/nn",
        "@google_benchmark//:benchmark",
    ],
)

strider_binary(
    name = "profiler",
    srcs = ["profiler.cc"],
    deps = [
        "//core:user_path",
        "//profiler",
        "@abseil-cpp//absl/strings",
        "@google_benchmark//:benchmark",
    ],
)

strider_binary(
    name = "observers",
    srcs = ["observers_main.cc"],
    deps = [
        "//core:arithmetic",
        "//core:status_macros",
        "//core:user_path",
        "//core/roofs",
        "//core/simd:dispatch",
        "//observers",
        "//observers:catalog",
        "//report:table",
        "@abseil-cpp//absl/strings",
        "@cli11",
        "@google_benchmark//:benchmark",
    ],
)

strider_binary(
    name = "model",
    srcs = ["model_main.cc"],
    tags = ["protobuf"],
    deps = [
        "//core:npy",
        "//core:status_macros",
        "//core:user_path",
        "//model",
        "//model/onnx",
        "@abseil-cpp//absl/strings",
    ],
)
