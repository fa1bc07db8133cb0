#!/bin/bash
# A shared library that calls LoadOnnx holds and needs no protobuf, and runs in a program that has it.
set -euo pipefail
library=tests/model/libshared_library.so host=tests/model/protobuf_host

fail() { echo "FAILED: $*" && exit 1; }
# The libraries that a file needs, and the symbols that it defines or needs.
contents() { readelf --dynamic "$1" | grep NEEDED && nm --demangle "$1"; }

in_library=$(contents $library) in_host=$(contents $host)
[[ $in_library == *strider::model::LoadOnnx* ]] || fail "the library lacks LoadOnnx"
[[ $in_host != *strider::* ]] || fail "the host has a Strider of its own"
for foreign in 'libprotobuf' 'libonnx' 'google::protobuf::' '\bonnx::'; do
  grep -q "$foreign" <<<"$in_host" || fail "the host lacks $foreign"
  ! grep "$foreign" <<<"$in_library" || fail "the library has $foreign"
done

said=$($host "$TEST_TMPDIR/model.onnx")
[[ $said == "onnx.ModelProto gave 42" ]] || fail "the host said '$said'"
