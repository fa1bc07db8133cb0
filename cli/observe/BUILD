load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "observe",
    srcs = [
        "observe.cc",
        "output.cc",
        "setup.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//cli:__pkg__"],
    deps = [
        "//core:npy",
        "//core:status_macros",
        "//observers",
        "//observers:catalog",
        "//observers:fidelity",
        "//observers:state_json",
        "//report:table",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
)
