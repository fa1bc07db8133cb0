load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "npy",
    srcs = [
        "npy.cc",
        "npy_header.cc",
    ],
    hdrs = [
        "npy_header.h",
        "npy_rows.h",
    ],
    implementation_deps = ["//core:errors"],
    deps = [
        ":atomic_file",
        "//core:arithmetic",
        "//core:npy_declarations",
        "//core:status_macros",
        "//core:tensor",
        "//core:transpose",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "json_input",
    srcs = ["json_input.cc"],
    hdrs = ["json_input.h"],
    implementation_deps = ["//core:errors"],
    deps = [
        "//core:status_macros",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
)

strider_library(
    name = "atomic_file",
    srcs = ["atomic_file.cc"],
    hdrs = ["atomic_file.h"],
    deps = [
        "//core:status_macros",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)

strider_library(
    name = "user_path",
    srcs = ["user_path.cc"],
    hdrs = ["user_path.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)
