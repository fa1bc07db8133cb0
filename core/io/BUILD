load("//bazel:defs.bzl", "strider_library")

package(default_visibility = ["//:internal"])

strider_library(
    name = "npy",
    srcs = [
        "npy.cc",
        "npy_header.cc",
    ],
    hdrs = [
        "npy_data.h",
        "npy_float16.h",
        "npy_header.h",
        "npy_rows.h",
    ],
    deps = [
        ":atomic_file",
        ":float16",
        "//core:npy_declarations",
        "//core:tensor",
        "//core:transpose",
    ],
)

strider_library(
    name = "npz",
    srcs = [
        "npz.cc",
        "npz_writer.cc",
    ],
    hdrs = [
        "npz.h",
        "npz_writer.h",
    ],
    implementation_deps = ["@minizip"],
    deps = [
        ":npy",
        "//core:tensor",
    ],
)

strider_library(
    name = "csv",
    srcs = ["csv.cc"],
    hdrs = ["csv.h"],
)

strider_library(
    name = "float16",
    hdrs = ["float16.h"],
)

strider_library(
    name = "json_input",
    srcs = ["json_input.cc"],
    hdrs = ["json_input.h"],
    deps = ["@nlohmann_json//:json"],
)

strider_library(
    name = "atomic_file",
    srcs = ["atomic_file.cc"],
    hdrs = ["atomic_file.h"],
)

strider_library(
    name = "user_path",
    srcs = ["user_path.cc"],
    hdrs = ["user_path.h"],
)
