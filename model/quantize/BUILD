load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "quantize",
    srcs = ["quantize.cc"],
    hdrs = ["quantize.h"],
    implementation_deps = [
        ":stages",
        "//core:status_macros",
        "//model/graph",
        "//observers",
        "//observers:catalog",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":report",
        ":samples",
        "//core",
        "//model",
        "//observers:state",
        "@abseil-cpp//absl/status:statusor",
    ],
)

# Apart from :quantize, so that only those who read images pay for stb.
strider_library(
    name = "sample_files",
    srcs = [
        "images.cc",
        "sample_files.cc",
    ],
    hdrs = [
        "images.h",
        "sample_files.h",
    ],
    implementation_deps = [
        "//core:status_macros",
        "//core/io:npy",
        "//model/analysis",
        "//model/graph",
        "@abseil-cpp//absl/strings",
        "@stb",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":samples",
        "//core",
        "//model",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "report",
    hdrs = ["report.h"],
    visibility = [
        "//cli:__subpackages__",
        "//report:__subpackages__",
        "//tests:__subpackages__",
    ],
)

strider_library(
    name = "samples",
    hdrs = ["samples.h"],
    deps = [
        "//core",
        "@abseil-cpp//absl/status:statusor",
    ],
)

strider_library(
    name = "stages",
    srcs = [
        "accuracy.cc",
        "batches.cc",
        "qdq_graph.cc",
        "speed.cc",
        "standardize.cc",
        "units.cc",
        "weights.cc",
    ],
    hdrs = [
        "accuracy.h",
        "batches.h",
        "graph_edits.h",
        "qdq_graph.h",
        "quantize.h",
        "speed.h",
        "standardize.h",
        "units.h",
        "weights.h",
    ],
    deps = [
        ":report",
        ":samples",
        "//core",
        "//core:arithmetic",
        "//core:status_macros",
        "//measure:timing",
        "//model",
        "//model/analysis",
        "//model/graph",
        "//model/operators",
        "//model/passes",
        "//model/program",
        "//model/runtime",
        "//observers",
        "//quant",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)
