load("//bazel:defs.bzl", "strider_binary", "strider_library")

strider_binary(
    name = "strider",
    tags = ["protobuf"],
    visibility = ["//visibility:public"],
    deps = [":main"],
)

strider_library(
    name = "main",
    srcs = ["main.cc"],
    tags = ["protobuf"],
    visibility = ["//tests/cuda:__pkg__"],
    deps = [
        ":commands",
        ":process",
        ":version",
        "//core:status_macros",
        "//core/io:user_path",
        "//report:terminal_text",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@cli11",
    ],
)

strider_library(
    name = "commands",
    srcs = [
        "model_commands.cc",
        "observe_command.cc",
    ],
    hdrs = [
        "command.h",
        "option.h",
    ],
    deps = [
        ":output",
        "//cli/compare",
        "//cli/model",
        "//cli/observe",
        "//cli/quantize",
        "//observers:catalog",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@cli11",
    ],
)

strider_library(
    name = "output",
    hdrs = ["output.h"],
    visibility = ["//cli:__subpackages__"],
)

strider_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = ["process.h"],
    visibility = ["//benchmarks/convolution:__pkg__"],
)

strider_library(
    name = "version",
    hdrs = ["version.h"],
)

genrule(
    name = "read_version",
    srcs = ["//:MODULE.bazel"],
    outs = ["version.h"],
    cmd = "sed -n 's/^    version = \\(.*\\),$$/#define STRIDER_VERSION \\1/p' $< >$@",
)
