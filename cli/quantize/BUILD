load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "quantize",
    srcs = ["quantize.cc"],
    hdrs = ["quantize.h"],
    implementation_deps = [
        "//core:cpu",
        "//core:status_macros",
        "//model/onnx:save",
        "//model/quantize",
        "//model/quantize:sample_files",
        "//observers:catalog",
        "//report/html",
        "//report/quantization",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//cli:__pkg__"],
    deps = [
        "//cli/model",
        "@abseil-cpp//absl/status:statusor",
    ],
)
