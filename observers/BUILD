load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "observers",
    srcs = ["observer.cc"],
    hdrs = ["observer.h"],
    implementation_deps = [":range_update"],
    visibility = ["//visibility:public"],
    deps = [
        ":catalog",
        ":checks",
        ":histogram",
        ":state",
        "//core",
        "//observers/cpu:scan",
        "//quant:qparams",
        "//quant/scale",
    ],
)

# Apart from :observers, so that only those who save state pay for a JSON library.
strider_library(
    name = "state_json",
    srcs = ["state_json.cc"],
    hdrs = ["state_json.h"],
    implementation_deps = ["//core/io:json_input"],
    visibility = ["//visibility:public"],
    deps = [
        ":catalog",
        ":observers",
        "//core/io:atomic_file",
        "@nlohmann_json//:json",
    ],
)

strider_library(
    name = "state",
    hdrs = [
        "options.h",
        "state.h",
    ],
    visibility = [
        ":__subpackages__",
        "//model/quantize:__pkg__",
    ],
    deps = ["//core:tensor"],
)

strider_library(
    name = "catalog",
    hdrs = ["catalog.h"],
    visibility = [
        ":__subpackages__",
        "//benchmarks:__pkg__",
        "//cli:__subpackages__",
        "//model/quantize:__pkg__",
        "//python:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [":state"],
)

strider_library(
    name = "channel_geometry",
    hdrs = ["channel_geometry.h"],
    visibility = [":__subpackages__"],
    deps = [
        ":catalog",
        "//core:tensor",
    ],
)

exports_files(
    ["range_update.h"],
    visibility = [":__subpackages__"],
)

strider_library(
    name = "range_update",
    hdrs = ["range_update.h"],
    visibility = [":__subpackages__"],
    deps = ["//core/cuda:kernel"],
)

strider_library(
    name = "checks",
    srcs = ["checks.cc"],
    hdrs = ["checks.h"],
    deps = [
        ":catalog",
        ":state",
        "//quant/scale",
    ],
)

strider_library(
    name = "histogram",
    srcs = [
        "histogram.cc",
        "range_search.cc",
    ],
    hdrs = ["histogram.h"],
    copts = ["-O3"],
    visibility = [":__subpackages__"],
    deps = [":state"],
)

strider_library(
    name = "fidelity",
    srcs = ["fidelity.cc"],
    hdrs = ["fidelity.h"],
    visibility = ["//cli:__subpackages__"],
    deps = [
        ":checks",
        ":observers",
    ],
)
