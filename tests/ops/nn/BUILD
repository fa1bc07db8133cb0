load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "nn_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    shard_count = 4,
    tags = ["threads"],
    deps = [
        "//core",
        "//ops/nn",
        "//tests/support:guarded_tensor",
        "//tests/support:status_matchers",
    ],
)
