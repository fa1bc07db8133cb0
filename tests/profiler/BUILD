load("//bazel:defs.bzl", "strider_library", "strider_test")

strider_library(
    name = "qemu_memory_map",
    testonly = True,
    srcs = ["qemu_memory_map.cc"],
    linkopts = ["-Wl,--wrap=open"],
    alwayslink = True,
)

strider_library(
    name = "recording",
    testonly = True,
    hdrs = ["recording.h"],
    deps = [
        "//profiler",
        "//tests/support:status_matchers",
        "@googletest//:gtest",
    ] + select({
        "//bazel:aarch64": [":qemu_memory_map"],
        "//conditions:default": [],
    }),
)

strider_test(
    name = "export_test",
    srcs = [
        "export_test.cc",
        "summary_test.cc",
    ],
    data = ["testdata/schema1.pt.trace.json"],
    deps = [
        ":recording",
        "@nlohmann_json//:json",
    ],
)

strider_test(
    name = "session_test",
    srcs = [
        "operators_test.cc",
        "scope_test.cc",
        "session_test.cc",
    ],
    tags = ["threads"],
    deps = [
        ":recording",
        "//core:backend",
        "//core:context",
        "//core:hooks",
        "//ops",
        "//quant",
    ],
)

strider_test(
    name = "switches_test",
    size = "small",
    # Call stacks must work in code that is optimized as an embedder's is.
    copts = [
        "-O2",
        "-fomit-frame-pointer",
    ],
    deps = [
        ":recording",
        "//core:memory",
        "//core:tensor",
    ],
)
