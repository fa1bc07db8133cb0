# The parts of //benchmarks:conv. A package named conv would clash with that binary.

load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//tests/benchmarks:__subpackages__"])

# Set by --config=onednn.
bool_flag(
    name = "link_onednn",
    build_setting_default = False,
)

config_setting(
    name = "with_onednn",
    flag_values = {":link_onednn": "true"},
    visibility = ["//visibility:private"],
)

strider_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = [
        "//benchmarks:__pkg__",
        "//tests/cuda:__pkg__",
    ],
    deps = [
        ":backends",
        ":command",
    ],
)

strider_library(
    name = "command",
    srcs = [
        "command.cc",
        "harness.cc",
        "profile.cc",
    ],
    hdrs = ["harness.h"],
    deps = [
        ":backend",
        ":flags",
        ":results",
        ":threads",
        "//benchmarks:build_note",
        "//cli/common:process",
        "//core:cpu",
        "//core/io:atomic_file",
        "//core/io:user_path",
        "//core/text",
        "//measure:roofs",
        "//measure:timing",
        "//profiler",
        "//report:table",
        "@google_benchmark//:benchmark",
    ],
)

strider_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    # CLI11 takes three times as long to compile optimized, and runs once.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        ":backend",
        "//benchmarks/workloads",
        "//core/io:user_path",
        "@cli11",
    ],
)

strider_library(
    name = "results",
    srcs = ["results.cc"],
    hdrs = ["results.h"],
    deps = [
        ":layer_benchmark",
        "//benchmarks/workloads",
        "//measure:timing",
        "//report:table",
    ],
)

strider_library(
    name = "layer_benchmark",
    srcs = ["layer_benchmark.cc"],
    hdrs = ["layer_benchmark.h"],
    deps = [
        ":backend",
        ":threads",
        "//measure:timing",
    ],
)

strider_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    deps = ["//measure:timing"],
)

strider_library(
    name = "backend",
    srcs = ["problem.cc"],
    hdrs = [
        "backend.h",
        "problem.h",
    ],
    deps = [
        "//benchmarks/workloads",
        "//core:context",
        "//core:cpu",
        "//core:tensor",
        "//quant:qparams",
        "//reference",
    ],
)

strider_library(
    name = "backends",
    srcs = ["backends.cc"],
    local_defines = select({
        ":with_onednn": ["STRIDER_WITH_ONEDNN"],
        "//conditions:default": [],
    }),
    deps = [
        ":backend",
        ":native",
    ] + select({
        ":with_onednn": [":onednn"],
        "//conditions:default": [],
    }),
)

strider_library(
    name = "native",
    srcs = [
        "cuda.cc",
        "native.cc",
        "xnnpack.cc",
    ],
    hdrs = ["native.h"],
    deps = [
        ":backend",
        "//core:context",
        "//core:transfer",
        "//ops",
        "//quant",
    ],
)

strider_library(
    name = "onednn",
    srcs = ["onednn.cc"],
    target_compatible_with = select({
        ":with_onednn": [],
        "//conditions:default": ["@platforms//:incompatible"],
    }),
    deps = [
        ":backend",
        "@onednn",
    ],
)
