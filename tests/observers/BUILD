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
    name = "golden_test",
    size = "small",
    data = ["data/golden.txt"],
    deps = [
        ":batches",
        "//observers:catalog",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "observer_test",
    size = "small",
    deps = [
        ":batches",
        "//observers",
        "//observers:catalog",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "scan_test",
    size = "small",
    deps = [":batches"],
)

strider_test(
    name = "state_json_test",
    size = "small",
    data = [":saved"],
    deps = [
        ":batches",
        "//observers:catalog",
        "//observers:state_json",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "feeds_quantize_test",
    size = "small",
    deps = [
        ":batches",
        "//quant",
        "//tests/support:status_matchers",
    ],
)
