#!/bin/sh
# usage: check_kernel_symbols.sh ISA OBJECT...
#
# Fails if objects compiled for one instruction set hold code that could run on
# a processor without it: a function that other objects may define too, of which
# the linker keeps any one copy, or an initializer, which runs before main.
set -eu
isa=$1
shift
symbols=$(nm --defined-only --demangle --print-file-name "$@")
strays=$(echo "$symbols" | grep -E ':[0-9a-f]+ ([TW] |t _GLOBAL__sub_I_)' |
  grep -Fv -e "strider::$isa::" -e 'strider::CompiledKernels<' -e __clang_call_terminate) || exit 0
echo "Kernel sources must keep all code in strider::$isa and have no initializers:" >&2
echo "$strays" >&2
exit 1
