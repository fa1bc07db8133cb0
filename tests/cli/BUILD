load("//bazel:defs.bzl", "strider_test")

strider_test(
    name = "observe_test",
    size = "small",
    data = [
        "//cli:strider",
        "//tests/npy:fixtures",
    ],
    deps = [
        "//core:npy",
        "//tests/support:status_matchers",
        "@nlohmann_json//:json",
    ],
)
