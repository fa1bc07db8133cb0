"""Rules for the CUDA backend. Their targets exist only under --//bazel:cuda."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":backends.bzl", "NEEDS_CUDA")
load(":defs.bzl", "strider_library")

_NVCC_FLAGS = [
    "--std=c++20",
    "--generate-code=arch=compute_80,code=sm_80",
    # Later GPUs compile the PTX when they load it.
    "--generate-code=arch=compute_90,code=[sm_90,compute_90]",
    # As -ffp-contract=off does on the CPU.
    "--fmad=false",
    # For std::min, std::numeric_limits and the like.
    "--expt-relaxed-constexpr",
    "--Werror=cross-execution-space-call",
    "--compiler-options=-fPIC,-O1",
]

def if_cuda(items, otherwise = []):
    """`items` under the flag. Put deps in implementation_deps, or every user compiles again."""
    return select({Label("//bazel:with_cuda"): items, "//conditions:default": otherwise})

def strider_cuda_library(name, **kwargs):
    """Host code of the CUDA backend."""
    strider_library(name = name, target_compatible_with = NEEDS_CUDA, **kwargs)

def _nvcc_object_impl(ctx):
    headers = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context
    output = ctx.actions.declare_file(ctx.label.name + ".o")
    arguments = ctx.actions.args().add_all(_NVCC_FLAGS).add_all(headers.includes, format_each = "-I%s")
    ctx.actions.run(
        executable = ctx.file._nvcc,
        arguments = [arguments.add("--compile", ctx.file.src).add("-o", output)],
        inputs = depset([ctx.file.src], transitive = [headers.headers]),
        outputs = [output],
        mnemonic = "Nvcc",
        progress_message = "Compiling %{input} with nvcc",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

_nvcc_object = rule(
    implementation = _nvcc_object_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cu"]),
        "_nvcc": attr.label(default = "@strider_cuda//:nvcc", allow_single_file = True),
    },
)

def strider_cuda_kernels(name, src, hdrs, deps = [], **kwargs):
    """Kernels for sm_80 and sm_90. See core/cuda/kernel.h.

    Args:
      name: of the library.
      src: the .cu file that lists the kernels.
      hdrs: their bodies.
      deps: header-only libraries, without Abseil.
      **kwargs: for the library.
    """
    deps = deps + [Label("//core/cuda:kernel")]
    strider_cuda_library(name = name + "_bodies", hdrs = hdrs, deps = deps)
    _nvcc_object(
        name = name + "_object",
        src = src,
        deps = [name + "_bodies"],
        target_compatible_with = NEEDS_CUDA,
    )
    strider_cuda_library(
        name = name,
        srcs = [name + "_object"],
        implementation_deps = ["@strider_cuda//:runtime"],
        deps = [name + "_bodies"],
        **kwargs
    )
