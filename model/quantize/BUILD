load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "quantize",
    srcs = ["quantize.cc"],
    hdrs = ["quantize.h"],
    implementation_deps = [
        ":stages",
        "//model/graph",
        "//model/operators",
        "//observers",
        "//observers:catalog",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":report",
        ":samples",
        "//core",
        "//model",
        "//observers:state",
    ],
)

# Apart from :quantize, so that only those who read files pay for the libraries that decode them.
strider_library(
    name = "sample_files",
    srcs = [
        "arrays.cc",
        "images.cc",
        "labelled_files.cc",
        "sample_catalog.cc",
        "sample_files.cc",
    ],
    hdrs = [
        "arrays.h",
        "images.h",
        "sample_catalog.h",
        "sample_files.h",
    ],
    implementation_deps = [
        "//core/io:npy",
        "//core/io:npz",
        "//model/analysis",
        "//model/graph",
        "//model/quantize/labels",
        "//model/quantize/pixels",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":samples",
        "//core",
        "//model",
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
    deps = ["//core"],
)

strider_library(
    name = "stages",
    srcs = [
        "accuracy.cc",
        "advice.cc",
        "batches.cc",
        "calibrate.cc",
        "channel_families.cc",
        "channels.cc",
        "choices.cc",
        "cost_model.cc",
        "equalize.cc",
        "mixed_precision.cc",
        "other_runtimes.cc",
        "output_errors.cc",
        "qdq_graph.cc",
        "runner.cc",
        "search.cc",
        "speed.cc",
        "standardize.cc",
        "top1.cc",
        "units.cc",
        "upgrade.cc",
        "weights.cc",
    ],
    hdrs = [
        "advice.h",
        "batches.h",
        "calibrate.h",
        "channel_families.h",
        "channels.h",
        "choices.h",
        "cost_model.h",
        "equalize.h",
        "graph_edits.h",
        "measure.h",
        "mixed_precision.h",
        "other_runtimes.h",
        "output_errors.h",
        "qdq_graph.h",
        "quantize.h",
        "runner.h",
        "search.h",
        "units.h",
        "weights.h",
    ],
    deps = [
        ":report",
        ":samples",
        "//core",
        "//measure:run_queue",
        "//measure:timing",
        "//model",
        "//model/analysis",
        "//model/cpu",
        "//model/graph",
        "//model/operators",
        "//model/passes",
        "//model/program",
        "//model/runtime",
        "//observers",
        "//ops/nn",
        "//quant",
        "//quant/nn",
    ],
)
