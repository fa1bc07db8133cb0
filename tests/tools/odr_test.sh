#!/usr/bin/env bash
# check_odr.py on pairs of files that do and do not define one type twice.
set -euo pipefail
check=$PWD/tools/check_odr.py
cd "$TEST_TMPDIR"

check_pair() {
  echo "$1" >a.h
  echo "${2:-$1}" >b.cc
  "$check" a.h b.cc >complaint
}
# Each takes two sources, or one for both files.
accepts() { check_pair "$@" || { echo "refused: $*" && cat complaint && exit 1; }; }
refuses() {
  if check_pair "${@:2}" || ! grep -F "$1 is defined in a.h:" complaint; then
    echo "did not find $1 in: ${*:2}"
    exit 1
  fi
}

refuses strider::internal::ProductArgs \
  'namespace strider::internal { struct ProductArgs { const float* a; }; }' \
  $'namespace strider {\nnamespace internal {\nstruct ProductArgs { int m; };\n}}'
grep -F 'a.h:1 and in b.cc:3' complaint
refuses n::A 'namespace n { class A final : public B<int> {}; }' 'namespace n { union A {}; }'
refuses n::A 'namespace n { enum class A : int { kB }; }' 'namespace n { enum A { kC }; }'
refuses A 'template <class T, class U = int> struct A {};' 'extern "C" { struct A {}; }'
refuses 'A<int>' 'template <> struct A<int> : B<int> {};' 'template <> struct A<int> {};'
refuses A 'struct alignas(sizeof(B)) A {};' 'class [[nodiscard]] A {};'
refuses n::A::B 'namespace n { struct A::B {}; }' 'struct n::A::B {};'
# Braces that open no scope, and scopes that have ended.
refuses A 'struct A {};' "namespace { int a = 1'000; char b = '{'; } /* { */ struct A {};"
refuses A 'struct A {};' $'auto a = R"x(")"{)x", b = "\\"{"; // {\n#define B \\\n {\nstruct A {};'

accepts 'namespace m { struct A {}; }' 'namespace n { struct A {}; }'
accepts 'namespace n { namespace { struct A {}; } }'
accepts 'struct A {};' 'struct A; struct B { struct A {}; }; void F() { struct A {}; }'
accepts 'template <class T> struct A {};' 'template <> struct A<int> {};'
accepts 'template <class T> void F(struct stat* s) {} struct stat s = {};'
accepts $'#if B\nstruct A {};\n#else\nstruct A { int b; };\n#endif' '// struct A {};'
