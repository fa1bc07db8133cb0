load("//bazel:defs.bzl", "strider_library", "strider_test")

filegroup(
    name = "saved",
    srcs = glob(["data/*.json"]),
    visibility = ["//tests:__subpackages__"],
)

strider_library(
    name = "batches",
    testonly = True,
    srcs = ["batches.cc"],
    hdrs = ["batches.h"],
    deps = [
        "//observers",
        "//tests/support:guarded_tensor",
        "@googletest//:gtest",
    ],
)

strider_test(
    name = "state_test",
    srcs = [
        "feeds_quantize_test.cc",
        "golden_test.cc",
        "state_json_test.cc",
    ],
    data = [
        "data/golden.txt",
        ":saved",
    ],
    deps = [
        ":batches",
        "//observers:catalog",
        "//observers:state_json",
        "//quant",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "observer_test",
    srcs = [
        "observer_test.cc",
        "scan_test.cc",
    ],
    tags = ["threads"],
    deps = [
        ":batches",
        "//observers",
        "//observers:catalog",
        "//tests/support:status_matchers",
    ],
)
