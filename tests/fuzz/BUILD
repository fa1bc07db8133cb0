load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
load("//bazel:defs.bzl", "strider_binary", "strider_library", "strider_test")

package(default_testonly = True)

strider_library(
    name = "targets",
    srcs = [
        "convolution.cc",
        "files.cc",
        "onnx.cc",
        "onnx_mutation.cc",
        "readers.cc",
        "samples.cc",
    ],
    hdrs = [
        "files.h",
        "onnx_mutation.h",
        "target.h",
    ],
    copts = ["-O1"],
    data = [
        "graphs.npz",
        "//benchmarks/workloads:files",
        "//tests/cli:data/profile_v1.json",
        "//tests/model:fixtures",
        "//tests/model:quantized",
        "//tests/model/samples:fixtures",
        "//tests/npy:fixtures",
        "//tests/observers:saved",
        "@onnx_testdata//:node",
        "@onnx_testdata//:pytorch-converted",
        "@onnx_testdata//:pytorch-operator",
    ],
    tags = ["protobuf"],
    deps = [
        "//benchmarks/workloads",
        "//cli/common:shape_flag",
        "//core:npy",
        "//core/io:npy",
        "//core/io:npz",
        "//model",
        "//model/analysis",
        "//model/onnx",
        "//model/operators",
        "//model/quantize/labels",
        "//observers:state_json",
        "//ops",
        "//quant",
        "//reference",
        "//report/compare",
        "//tests/model:onnx_schema",
        "//tests/support:conv_cases",
    ],
)

strider_test(
    name = "fuzz_test",
    srcs = [
        "limits_test.cc",
        "properties_test.cc",
    ],
    tags = ["protobuf"],
    deps = [
        ":targets",
        "//tests/support:heap_counter",
        "//tests/support:status_matchers",
    ],
)

# Apart from the program, so that every build compiles and lints it.
strider_library(
    name = "entry_points",
    srcs = ["entry_points.cc"],
    tags = ["protobuf"],
    deps = [":targets"],
    alwayslink = True,
)

# --config=fuzz sets it, and links libFuzzer, which has the main().
bool_flag(
    name = "libfuzzer",
    testonly = False,
    build_setting_default = False,
)

config_setting(
    name = "with_libfuzzer",
    flag_values = {":libfuzzer": "true"},
    visibility = ["//visibility:private"],
)

strider_binary(
    name = "fuzzer",
    target_compatible_with = select({
        ":with_libfuzzer": [],
        "//conditions:default": ["@platforms//:incompatible"],
    }),
    deps = [":entry_points"],
)
