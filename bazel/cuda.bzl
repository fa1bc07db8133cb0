"""Rules for the CUDA backend. Their targets exist only under --//bazel:cuda."""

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

# It takes headers, not libraries: no one way to load CcInfo works both with Debian's rules_cc
# and with Bazel 9.
def _nvcc_object_impl(ctx):
    folder = ctx.label.name + "_include"
    links = []
    for header in ctx.files.hdrs:
        link = ctx.actions.declare_file("/".join([folder, "strider", header.owner.package, header.owner.name]))
        ctx.actions.symlink(output = link, target_file = header)
        links.append(link)
    output = ctx.actions.declare_file(ctx.label.name + ".o")
    arguments = ctx.actions.args().add_all(_NVCC_FLAGS).add("-I%s/%s" % (output.dirname, folder))
    ctx.actions.run(
        executable = ctx.file._nvcc,
        arguments = [arguments.add("--compile", ctx.file.src).add("-o", output)],
        inputs = [ctx.file.src] + links,
        outputs = [output],
        mnemonic = "Nvcc",
        progress_message = "Compiling %{input} with nvcc",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

_nvcc_object = rule(
    implementation = _nvcc_object_impl,
    attrs = {
        "hdrs": attr.label_list(allow_files = [".h"]),
        "src": attr.label(allow_single_file = [".cu"]),
        "_nvcc": attr.label(default = "@strider_cuda//:nvcc", allow_single_file = True),
    },
)

def strider_cuda_kernels(name, src, hdrs, deps = [], other_hdrs = [], **kwargs):
    """Kernels for sm_80 and sm_90. See core/cuda/kernel.h.

    Args:
      name: of the library.
      src: the .cu file that lists the kernels.
      hdrs: their bodies.
      deps: header-only libraries, without Abseil.
      other_hdrs: the files of `deps`.
      **kwargs: for the library.
    """
    deps = deps + [Label("//core/cuda:kernel")]
    strider_cuda_library(name = name + "_bodies", hdrs = hdrs, deps = deps)
    _nvcc_object(
        name = name + "_object",
        src = src,
        hdrs = hdrs + other_hdrs + [Label("//core/cuda:entry.h"), Label("//core/cuda:kernel.h")],
        target_compatible_with = NEEDS_CUDA,
    )
    strider_cuda_library(
        name = name,
        srcs = [name + "_object"],
        implementation_deps = ["@strider_cuda//:runtime"],
        deps = [name + "_bodies"],
        **kwargs
    )
