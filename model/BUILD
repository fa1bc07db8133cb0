load("//bazel:defs.bzl", "strider_library")

strider_library(
    name = "model",
    srcs = [
        "builder.cc",
        "executor.cc",
        "profile.cc",
    ],
    hdrs = [
        "builder.h",
        "executor.h",
        "model.h",
        "profile.h",
    ],
    implementation_deps = [
        ":builder_access",
        "//core:transfer",
        "//model/analysis",
        "//model/graph",
        "//model/operators",
        "//model/profiling",
        "//model/runtime",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//core",
        "//ops:conv_options",
        "//ops/nn",
    ],
)

# Apart from :model, which needs no protozero.
strider_library(
    name = "session",
    srcs = ["session.cc"],
    hdrs = ["session.h"],
    implementation_deps = [
        "//core:thread_pool",
        "//model/analysis",
        "//model/graph",
        "//model/onnx:reader",
        "//model/runtime",
    ],
    visibility = ["//visibility:public"],
    deps = [":model"],
)

strider_library(
    name = "builder_access",
    hdrs = [
        "builder.h",
        "builder_access.h",
    ],
    visibility = ["//model/zoo:__pkg__"],
    deps = [
        "//core",
        "//model/graph",
        "//ops:conv_options",
        "//ops/nn",
    ],
)

# The public types that the stages below :model fill in.
strider_library(
    name = "headers",
    hdrs = [
        "model.h",
        "profile.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//core",
        "//ops:conv_options",
    ],
)
