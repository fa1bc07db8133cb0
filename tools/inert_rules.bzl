"""For check_bazel9: rules that have their dependencies analyzed, and do nothing."""

_LABEL_LISTS = ["additional_linker_inputs", "data", "deps", "hdrs", "implementation_deps", "srcs", "textual_hdrs"]
_COMMON = ["tags", "target_compatible_with", "testonly", "visibility"]

def _inert_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".inert")
    ctx.actions.write(output, "")
    return [DefaultInfo(files = depset([output])), OutputGroupInfo(compilation_outputs = [output])]

_inert = rule(
    implementation = _inert_impl,
    attrs = {name: attr.label_list(allow_files = True) for name in _LABEL_LISTS},
)

def cc_library(name, **kwargs):
    _inert(name = name, **{key: value for key, value in kwargs.items() if key in _LABEL_LISTS + _COMMON})

def cc_test(name, **kwargs):
    cc_library(name, **(kwargs | {"testonly": True}))

cc_binary = cc_library
sh_binary = cc_library
sh_test = cc_test
