load("//bazel:defs.bzl", "strider_test")

filegroup(
    name = "fixtures",
    srcs = glob(["data/*"]),
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "quantized",
    srcs = glob(["quantized/*"]),
    visibility = ["//tests:__subpackages__"],
)

strider_test(
    name = "profile_test",
    deps = [
        "//model",
        "//model/profiling",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "executor_test",
    deps = [
        "//model",
        "//model/graph",
        "//profiler",
        "//reference",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "quantize_test",
    srcs = [
        "qdq_test.cc",
        "quantize_test.cc",
    ],
    deps = [
        "//model",
        "//model/graph",
        "//model/quantize",
        "//tests/support:conv_cases",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "onnx_test",
    tags = ["protobuf"],
    deps = [
        "//model",
        "//model/onnx",
        "//model/onnx:reader",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)

strider_test(
    name = "exported_test",
    data = [
        ":fixtures",
        ":quantized",
    ],
    tags = ["protobuf"],
    deps = [
        "//core:npy",
        "//model",
        "//model/graph",
        "//model/onnx",
        "//model/onnx:save",
        "//model/quantize",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

strider_test(
    name = "conformance_test",
    data = [
        "conformance_exceptions.txt",
        "@onnx_testdata//:node",
        "@onnx_testdata//:pytorch-converted",
        "@onnx_testdata//:pytorch-operator",
        "@onnx_testdata//:simple",
    ],
    tags = ["protobuf"],
    deps = [
        "//model",
        "//model/onnx",
        "//model/onnx:reader",
        "//tests/support:status_matchers",
        "@abseil-cpp//absl/strings",
    ],
)
