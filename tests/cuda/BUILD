load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:backends.bzl", "NEEDS_CUDA")
load("//bazel:cuda.bzl", "strider_cuda_library")
load("//bazel:defs.bzl", "strider_binary", "strider_test")

package(default_testonly = True)

# Says that this machine has a GPU. Set by --config=gpu.
bool_flag(
    name = "gpu",
    testonly = False,
    build_setting_default = False,
)

config_setting(
    name = "with_gpu",
    flag_values = {":gpu": "true"},
    visibility = ["//visibility:private"],
)

strider_cuda_library(
    name = "fixture",
    hdrs = ["gpu_test.h"],
    deps = [
        "//core",
        "//core:transfer",
        "//tests/support:conv_cases",
        "//tests/support:status_matchers",
    ],
)

# The tests that run both on a GPU and against the double.
strider_cuda_library(
    name = "suite",
    srcs = [
        "library_tests.cc",
        "model_tests.cc",
    ],
    copts = ["-O0"],
    deps = [
        ":fixture",
        "//core/cuda:allocator",
        "//model",
        "//model/graph",
        "//model/zoo",
        "//observers/cuda",
        "//ops",
        "//profiler",
        "//quant",
        "//reference",
        "//tests/backends:conformance",
        "//tests/model:graph_writer",
    ],
    alwayslink = True,
)

ONLY_CUDA = "--gtest_filter=-*/native:*/xnnpack"

strider_test(
    name = "double_test",
    args = [ONLY_CUDA],
    copts = ["-O0"],
    target_compatible_with = NEEDS_CUDA,
    deps = [
        ":suite",
        "//ops/cuda:cudnn_conv",
        "//ops/cuda:map",
        "//tests/cuda/double",
    ],
)

strider_test(
    name = "toolkit_test",
    copts = ["-O0"],
    env = {"CUDA_VISIBLE_DEVICES": "-1"},
    target_compatible_with = NEEDS_CUDA,
    deps = [
        ":fixture",
        "//benchmarks/workloads",
        "//ops/cuda:cudnn_conv",
        "//profiler",
    ],
)

# Always linked, for tools/gpu_check and to prove that it links.
strider_binary(
    name = "gpu_suite",
    target_compatible_with = NEEDS_CUDA,
    deps = [
        ":suite",
        "@googletest//:gtest_main",
    ],
)

# Bazel reports an incompatible test as skipped, but one that skips itself as passed.
sh_test(
    name = "gpu_test",
    srcs = [":gpu_suite"],
    args = [ONLY_CUDA],
    tags = ["local"],
    target_compatible_with = select({
        ":with_gpu": [],
        "//conditions:default": ["@platforms//:incompatible"],
    }),
)

[
    strider_binary(
        name = name,
        tags = tags,
        target_compatible_with = NEEDS_CUDA,
        deps = [
            main,
            "//tests/cuda/double",
        ],
    )
    for name, main, tags in [
        ("conv", "//benchmarks/convolution:main", []),
        ("observers", "//benchmarks:observers_main", []),
        (
            "strider",
            "//cli:main",
            ["protobuf"],
        ),
    ]
]

strider_test(
    name = "command_test",
    copts = ["-O0"],
    data = [
        ":conv",
        ":observers",
        ":strider",
        "//cli:strider",
    ],
    env = {"CUDA_VISIBLE_DEVICES": "-1"},
    tags = ["protobuf"],
    target_compatible_with = NEEDS_CUDA,
    deps = [
        ":fixture",
        "//tests/cli:command_test",
        "@nlohmann_json//:json",
    ],
)
