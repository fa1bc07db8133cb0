#!/usr/bin/env bash
# Runs bazelw on pretend machines, whose PATH holds only basic tools and mocks.
# shellcheck disable=SC2016 # The mocks expand their own variables.
set -euo pipefail
# A copy, because it writes in its checkout.
checkout=$TEST_TMPDIR/checkout
mkdir "$checkout"
cp -rL .bazelversion bazelw tools "$checkout"
bazelw=$checkout/bazelw
version=$(<.bazelversion)
unset CC XDG_CACHE_HOME

fail() { echo "$scenario: $*" && cat "$home/output" "$home/calls" && exit 1; }
expect() { grep -qF -- "$2" "$home/$1" || fail "no '$2' in $1"; }
refute() { ! grep -qF -- "$2" "$home/$1" || fail "'$2' in $1"; }

# mock NAME [BODY]: a program that records its arguments, each in brackets.
mock() {
  rm -f "$home/bin/$1"
  printf '#!/bin/sh\n{ printf %s; printf " [%%s]" "$@"; echo; } >>"$HOME/calls"\n%s\n' \
    "$1" "${2:-}" >"$home/bin/$1"
  chmod +x "$home/bin/$1"
}

# A Debian machine with every package and no Bazel, as root.
machine() {
  scenario=$1 home="$TEST_TMPDIR/$1"
  cache=$home/.cache/strider
  mkdir -p "$home/bin"
  for tool in awk bash chmod cp cut dirname env find head mkdir mv readlink rm sha256sum \
    sort touch uniq xargs; do
    ln -s "$(command -v "$tool")" "$home/bin"
  done
  mock id 'echo 0'
  mock uname 'echo Linux x86_64'
  mock dpkg-query 'echo " installed"'
  mock apt-get
  mock curl 'exit 6'
  mock payload # What the installers install.
}

run() {
  : >"$home/calls"
  HOME=$home PATH=$home/bin "$@" >"$home/output" 2>&1
}
succeeds() { run "$@" || fail "failed"; }
fails() { ! run "$@" || fail "succeeded"; }

conda='mkdir -p "$5/bin" && cp "$HOME/bin/payload" "$5/bin/bazel-real"'
download='cp "$HOME/bin/payload" "$5"'
two_missing='case $3 in libabsl-dev) exit 1 ;; g++) echo " not-installed" ;; *) echo " installed" ;; esac'

machine "suitable Bazel on PATH"
mock bazel '[ "$1" = --version ] || exit 3; echo bazel 7.4.1'
mock micromamba "$conda"
status=0
run "$bazelw" run //x -- "a b" || status=$?
((status == 3)) || fail "exit status $status"
expect calls "bazel [run] [//x] [--] [a b]"
refute calls micromamba
refute calls apt-get

machine "missing packages"
mock bazel 'echo bazel 7.7.1'
mock dpkg-query "$two_missing"
succeeds "$bazelw" test
expect output "installing Debian packages: g++ libabsl-dev"
expect calls "[--no-install-recommends] [g++] [libabsl-dev]"
mock id 'echo 1000'
fails "$bazelw" test
expect output "run as root: apt-get update && apt-get install g++ libabsl-dev"
mock sudo '"$@"'
succeeds "$bazelw" test
expect calls "sudo [env] [DEBIAN_FRONTEND=noninteractive] [apt-get] [install]"

machine "packages of a config"
mock bazel 'echo bazel 7.7.1'
succeeds "$bazelw" test --config aarch64
expect calls "[qemu-user]"
expect calls "[lld]"
refute calls "[libsimde-dev]"
succeeds "$bazelw" test --config=emulate_x86 //...
expect calls "[libsimde-dev]"
refute calls "[libxnnpack-dev]"
succeeds "$bazelw" test --config=xnnpack //...
expect calls "[libxnnpack-dev]"
expect calls "[libpthreadpool-dev]"

for installer in micromamba mamba conda; do
  machine "old Bazel and $installer"
  mock bazel 'echo bazel 4.2.3'
  mock "$installer" "$conda"
  root="[--output_user_root=$cache/bazel-$version/share/bazel]"
  succeeds "$bazelw" run //x -- "a b" --version
  expect calls "[conda-forge] [bazel=$version]"
  expect calls "payload $root [run] [//x] [--] [a b] [--version]"
  expect output "export PATH=\"$cache/bin:"
  succeeds "$bazelw" test
  refute calls "[create]"
  [[ ! -s $home/output ]] || fail "the second run is not silent"
  succeeds "$cache/bin/bazel" test //...
  expect calls "payload $root [test] [//...]"
  succeeds "$cache/bin/bazel" --version
  expect calls "payload [--version]"
done

machine "Bazelisk after conda fails"
mock conda 'exit 1'
mock curl "$download"
mock sha256sum
succeeds "$bazelw" run "a b"
expect calls "/bazelisk-linux-amd64]"
expect calls "payload [run] [a b]"
succeeds "$bazelw" test
refute calls "curl ["
refute calls "conda ["

machine "Bazelisk with the wrong checksum"
mock curl "$download"
fails "$bazelw" test
expect output FAILED
refute calls payload
! compgen -G "$cache/bazelisk*" || fail "kept the download"

machine "nothing to install with"
rm "$home/bin/dpkg-query"
fails "$bazelw" test
expect output "not a Debian system"
expect output "Bazel $version"
expect output "micromamba, mamba or conda"

machine "upgrades"
mock bazel 'echo bazel 7.7.1'
mock dpkg-query 'if [ "$3" ]; then echo " installed"; else printf "$(cat "$HOME/packages")"; fi'
ln -s "$(command -v cat)" "$home/bin"
# with PACKAGES COMPILER keeps|changes: what that system does to Bazel's flags.
with() {
  local before outcome=changes
  before=$(<"$checkout/cache.bazelrc")
  echo "$1" >"$home/packages"
  mock gcc "echo gcc $2"
  succeeds "$bazelw" test
  [[ $(<"$checkout/cache.bazelrc") != "$before" ]] || outcome=keeps
  [[ $outcome == "$3" ]] || fail "'$1' and gcc $2 $outcome the flags"
}
with 'libc 1' 12 changes
grep -qF -- "--disk_cache=$cache/" "$checkout/cache.bazelrc" || fail "no disk cache"
with 'libc 1' 12 keeps
with 'libc 1\nlibnew 1' 12 keeps
with 'libc 1' 12 keeps
with 'libc 1\nlibnew 2' 12 changes
grep -qF -- --action_env= "$checkout/cache.bazelrc" || fail "actions keep their keys"
with 'libc 1\nlibnew 2' 12 keeps
with 'libc 2\nlibnew 2' 12 changes
with 'libc 2\nlibnew 2' 13 changes

machine "trimming"
mock bazel 'echo bazel 7.7.1'
entries=$cache/results/bazel/cas outputs=$cache/bazel-$version/share/bazel
mkdir -p "$entries" "$outputs"/{kept,orphan}
for days in 1 2 3; do
  head -c 900K /dev/urandom >"$entries/$days"
  touch -d "$days days ago" "$entries/$days"
done
echo "$checkout" >"$outputs/kept/DO_NOT_BUILD_HERE"
echo "$home/gone" >"$outputs/orphan/DO_NOT_BUILD_HERE"
STRIDER_CACHE_MB=2 succeeds "$bazelw" test
left=$(cd "$entries" && echo * && cd "$outputs" && echo *)
[[ $left == $'1 2\nkept' ]] || fail "left $left"
STRIDER_CACHE_MB=2G fails "$bazelw" test
expect output "STRIDER_CACHE_MB is '2G'"
