load("//bazel:defs.bzl", "COPTS", "TEST_COPTS")
load(":precompiled.bzl", "precompiled_header")

package(default_visibility = ["//:internal"])

config_setting(
    name = "gcc",
    flag_values = {"@bazel_tools//tools/cpp:compiler": "gcc"},
    visibility = ["//visibility:private"],
)

ABSEIL = [
    "@abseil-cpp//absl/container:flat_hash_map",
    "@abseil-cpp//absl/container:inlined_vector",
    "@abseil-cpp//absl/functional:function_ref",
    "@abseil-cpp//absl/status:statusor",
    "@abseil-cpp//absl/strings",
    "@abseil-cpp//absl/strings:str_format",
]

precompiled_header(
    name = "library",
    hdrs = ["library.h"],
    copts = COPTS,
    deps = ABSEIL,
)

precompiled_header(
    name = "test",
    hdrs = [
        "library.h",
        "test.h",
    ],
    copts = TEST_COPTS,
    deps = ABSEIL + ["@googletest//:gtest"],
)
