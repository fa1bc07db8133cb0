load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "common",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "process.cc",
            "shape_flag.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "process.h",
            "shape_flag.h",
        ],
    ),
    visibility = [
        "//cli:__pkg__",
    ],
    deps = [
        "//core",
        "//core:errors",
        "//core:status_macros",
        "//core/text",
        "//measure:roofs",
        "//measure:timing",
        "//model",
        "//model/onnx",
        "//model/onnx:data_files",
        "//model/zoo",
        "//profiler",
        "//report/profile",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@cli11",
    ],
)

strider_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = ["process.h"],
    visibility = [
        "//benchmarks/convolution:__pkg__",
        "//cli:__pkg__",
    ],
)

strider_library(
    name = "shape_flag",
    srcs = ["shape_flag.cc"],
    hdrs = ["shape_flag.h"],
    visibility = [
        "//cli:__pkg__",
        "//tests/fuzz:__pkg__",
    ],
    deps = [
        "//core",
        "//core:errors",
        "//core:status_macros",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
