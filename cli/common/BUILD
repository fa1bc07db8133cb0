load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "common",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "process.cc",
            "terminal.cc",
            "shape_flag.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "process.h",
            "terminal.h",
            "shape_flag.h",
        ],
    ),
    visibility = ["//cli:__pkg__"],
    deps = [
        ":process",
        ":shape_flag",
        "//core",
        "//core/text",
        "//measure:roofs",
        "//measure:timing",
        "//model",
        "//model/onnx",
        "//model/onnx:reader",
        "//model/quantize:sample_files",
        "//model/zoo",
        "//profiler",
        "//report/profile",
        "@cli11",
    ],
)

strider_library(
    name = "process",
    srcs = [
        "process.cc",
        "terminal.cc",
    ],
    hdrs = [
        "process.h",
        "terminal.h",
    ],
    visibility = [
        "//benchmarks/convolution:__pkg__",
        "//cli:__pkg__",
    ],
    deps = ["//core/text"],
)

strider_library(
    name = "shape_flag",
    srcs = ["shape_flag.cc"],
    hdrs = ["shape_flag.h"],
    visibility = [
        "//benchmarks:__pkg__",
        "//cli:__pkg__",
        "//tests/fuzz:__pkg__",
    ],
    deps = ["//core"],
)
