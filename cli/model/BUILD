load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    visibility = ["//tests/fuzz:__pkg__"],
    deps = [
        "//core",
        "//core:status_macros",
        "//model",
        "//model/onnx",
        "//model/zoo",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "model",
    srcs = glob(
        ["*.cc"],
        exclude = ["flags.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["flags.h"],
    ),
    visibility = ["//cli:__subpackages__"],
    deps = [
        ":flags",
        "//core",
        "//core:cpu",
        "//core:npy",
        "//core:status_macros",
        "//core/io:atomic_file",
        "//measure:roofs",
        "//model",
        "//model/onnx",
        "//model/onnx:data_files",
        "//model/zoo",
        "//profiler",
        "//report:table",
        "//report:terminal_text",
        "//report/html",
        "//report/profile",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
