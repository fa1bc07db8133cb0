load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
load("//bazel:cuda.bzl", "if_cuda")
load("//bazel:defs.bzl", "strider_library")

# When false, scopes compile to nothing and no session can start.
bool_flag(
    name = "tracing",
    build_setting_default = True,
    visibility = ["//visibility:public"],
)

config_setting(
    name = "tracing_compiled_out",
    flag_values = {":tracing": "false"},
    visibility = ["//:internal"],
)

strider_library(
    name = "profiler",
    srcs = [
        "chrome_trace.cc",
        "folded_stacks.cc",
        "schedule.cc",
        "session.cc",
        "summary.cc",
        "summary_table.cc",
    ],
    hdrs = [
        "export.h",
        "profiler.h",
        "schedule.h",
        "session.h",
        "summary.h",
    ],
    implementation_deps = [
        ":gpu_recorder",
        "//core/text",
    ] + if_cuda(
        ["//profiler/cuda:cupti_recorder"],
        otherwise = [":no_gpu_recorder"],
    ),
    visibility = ["//visibility:public"],
    deps = [
        ":collection",
        ":naming",
        ":scope",
        ":thread_log",
        ":trace",
        "//core/io:atomic_file",
    ],
)

# All that an operator needs to trace itself.
strider_library(
    name = "scope",
    srcs = [
        "allocations.cc",
        "scope.cc",
    ],
    hdrs = [
        "allocations.h",
        "scope.h",
    ],
    # The cost of a scope should not depend on how the embedder builds.
    copts = ["-O2"],
    defines = select({
        ":tracing_compiled_out": ["STRIDER_NO_TRACING"],
        "//conditions:default": [],
    }),
    visibility = ["//:internal"],
    deps = [
        ":thread_log",
        "//core:hooks",
        "//core:memory",
    ],
)

strider_library(
    name = "thread_log",
    srcs = [
        "clock.cc",
        "thread_log.cc",
    ],
    hdrs = [
        "clock.h",
        "record.h",
        "thread_log.h",
    ],
    copts = ["-O2"],
    linkopts = ["-pthread"],
    visibility = [":__subpackages__"],
)

strider_library(
    name = "trace",
    hdrs = ["trace.h"],
    visibility = [":__subpackages__"],
    deps = [
        ":scope",
        "//core:device",
    ],
)

strider_library(
    name = "gpu_recorder",
    hdrs = ["gpu_recorder.h"],
    visibility = [":__subpackages__"],
    deps = [":trace"],
)

strider_library(
    name = "no_gpu_recorder",
    srcs = ["no_gpu_recorder.cc"],
    implementation_deps = [":gpu_recorder"],
)

strider_library(
    name = "collection",
    srcs = [
        "trace_builder.cc",
        "window.cc",
    ],
    hdrs = [
        "interner.h",
        "trace_builder.h",
        "window.h",
    ],
    deps = [
        ":scope",
        ":thread_log",
        ":trace",
        "//core:hooks",
    ],
)

strider_library(
    name = "naming",
    srcs = ["symbolizer.cc"],
    hdrs = ["names.h"],
    linkopts = ["-ldl"],
    deps = [
        ":trace",
        "@abseil-cpp//absl/debugging:symbolize",
    ],
)
