load("//bazel:defs.bzl", "strider_binary", "strider_library")

strider_binary(
    name = "strider",
    visibility = ["//visibility:public"],
    deps = [":main"],
)

strider_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//tests/cuda:__pkg__"],
    deps = [
        ":commands",
        ":version",
        "//cli/common:process",
        "//core/io:user_path",
        "//core/text",
        "@cli11",
    ],
)

strider_library(
    name = "commands",
    srcs = glob(["*/*.cc"]),
    hdrs = ["commands.h"] + glob(["*/*.h"]),
    deps = [
        "//cli/common",
        "//cli/common:shape_flag",
        "//core",
        "//core:all_backends",
        "//core:context",
        "//core:cpu",
        "//core:npy",
        "//core/io:atomic_file",
        "//core/io:npy",
        "//core/io:npz",
        "//core/io:user_path",
        "//core/text",
        "//model",
        "//model/analysis",
        "//model/cpu",
        "//model/onnx:reader",
        "//model/onnx:save",
        "//model/passes",
        "//model/program",
        "//model/quantize",
        "//model/quantize:sample_files",
        "//model/quantize/labels",
        "//model/quantize/pixels",
        "//model/zoo",
        "//observers",
        "//observers:catalog",
        "//observers:fidelity",
        "//observers:state_json",
        "//report:table",
        "//report/compare",
        "//report/compare:text",
        "//report/html",
        "//report/profile",
        "//report/quantization",
        "@nlohmann_json//:json",
    ],
)

strider_library(
    name = "version",
    hdrs = ["version.h"],
    visibility = ["//python:__pkg__"],
)

genrule(
    name = "read_version",
    srcs = ["//:MODULE.bazel"],
    outs = ["version.h"],
    cmd = "sed -n 's/^    version = \\(.*\\),$$/#define STRIDER_VERSION \\1/p' $< >$@",
)
