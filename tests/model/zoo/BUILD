load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "zoo_test",
    # Written by tools/make_zoo_golden.py.
    data = glob(["data/*"]),
    deps = [
        "//core:npy",
        "//model",
        "//model/graph",
        "//model/quantize",
        "//model/zoo",
        "//tests/support:status_matchers",
    ],
)
