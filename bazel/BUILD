load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")

# A config_setting ignores this, and is public unless it says otherwise.
package(default_visibility = ["//:internal"])

exports_files(
    ["check_kernel_symbols.sh"],
    visibility = ["//:internal"],
)

config_setting(
    name = "fastbuild",
    values = {"compilation_mode": "fastbuild"},
    visibility = ["//:internal"],
)

config_setting(
    name = "x86_64",
    constraint_values = ["@platforms//cpu:x86_64"],
    visibility = ["//:internal"],
)

config_setting(
    name = "aarch64",
    constraint_values = ["@platforms//cpu:aarch64"],
    visibility = ["//:internal"],
)

# For tests: runs the AVX-512 and VNNI kernels on an AVX2 processor, through SIMDe.
bool_flag(
    name = "emulate_x86",
    build_setting_default = False,
)

config_setting(
    name = "x86_emulated",
    flag_values = {":emulate_x86": "true"},
    visibility = ["//:internal"],
)

# Gives the libraries a precompiled header, as the tests have. The default build does without, so
# that it finds missing includes.
bool_flag(
    name = "precompile",
    build_setting_default = False,
)

config_setting(
    name = "precompiling",
    flag_values = {":precompile": "true"},
    visibility = ["//:internal"],
)

# Links the XNNPACK backend.
bool_flag(
    name = "xnnpack",
    build_setting_default = False,
    visibility = ["//visibility:public"],
)

config_setting(
    name = "with_xnnpack",
    flag_values = {":xnnpack": "true"},
    visibility = ["//:internal"],
)

# Links the CUDA backend.
bool_flag(
    name = "cuda",
    build_setting_default = False,
    visibility = ["//visibility:public"],
)

config_setting(
    name = "with_cuda",
    flag_values = {":cuda": "true"},
    visibility = ["//:internal"],
)
