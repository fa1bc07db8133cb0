load("@rules_cc//cc:defs.bzl", "cc_test")

# embed/ is a project of its own, which tools/check_embedding builds from outside. This builds
# its sources from inside too, so that every test run and tools/lint see them.
cc_test(
    name = "embed_test",
    size = "small",
    srcs = [
        "embed/core/tensor.h",
        "embed/main.cc",
    ],
    deps = [
        "//core",
        "//observers",
        "//ops",
        "//profiler",
        "//quant",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
