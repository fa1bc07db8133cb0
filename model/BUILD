load("//bazel:defs.bzl", "strider_library")

package(default_visibility = [
    "//model:__subpackages__",
    "//tests:__subpackages__",
])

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
        ":analysis",
        ":engine",
        ":graph",
        ":measurement",
        "//core:status_macros",
        "//core:transfer",
        "//model/operators",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//core",
        "//ops:conv_options",
        "//ops/nn",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "graph",
    srcs = [
        "constant.cc",
        "graph.cc",
        "seeded.cc",
    ],
    hdrs = [
        "constant.h",
        "errors.h",
        "graph.h",
        "model.h",
        "seeded.h",
    ],
    deps = [
        "//core",
        "//core:status_macros",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "analysis",
    srcs = [
        "analysis.cc",
        "constant_folding.cc",
        "input_types.cc",
        "layer_names.cc",
    ],
    hdrs = [
        "analysis.h",
        "constant_folding.h",
        "input_types.h",
        "layer_names.h",
        "value_info.h",
    ],
    deps = [
        ":graph",
        "//core:status_macros",
        "//model/operators",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "passes",
    srcs = [
        "fuse_epilogues.cc",
        "fuse_idioms.cc",
        "fuse_quantized.cc",
        "program.cc",
        "rewriter.cc",
    ],
    hdrs = [
        "fusion.h",
        "program.h",
        "rewriter.h",
    ],
    deps = [
        ":analysis",
        ":graph",
        "//core:status_macros",
        "//model/operators",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "engine",
    srcs = [
        "arena.cc",
        "engine.cc",
        "plan.cc",
    ],
    hdrs = [
        "arena.h",
        "engine.h",
        "module_scopes.h",
        "plan.h",
    ],
    implementation_deps = [
        "//core:transfer",
        "//model/cuda:lowering",
    ],
    deps = [
        ":analysis",
        ":graph",
        ":passes",
        "//core",
        "//core:arithmetic",
        "//core:status_macros",
        "//core:tensor",
        "//ops/nn",
        "//profiler:scope",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/types:span",
    ],
)

strider_library(
    name = "measurement",
    srcs = [
        "pace.cc",
        "rows.cc",
        "steps.cc",
        "timing.cc",
    ],
    hdrs = [
        "pace.h",
        "profile.h",
        "rows.h",
        "steps.h",
        "timing.h",
    ],
    implementation_deps = ["//core:transfer"],
    deps = [
        ":analysis",
        ":engine",
        ":graph",
        "//core",
        "//core:status_macros",
        "//core/roofs",
        "//model/operators",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)
