load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "embed",
    srcs = [
        "core/tensor.h",
        "main.cc",
    ],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@strider//core",
        "@strider//observers",
        "@strider//ops",
        "@strider//profiler",
        "@strider//quant",
    ],
)
