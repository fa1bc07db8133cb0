# shellcheck shell=bash
# Installation steps that bazelw and the tools share. Each does nothing when
# its work is done, and keeps standard output for the command that follows.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/strider

say() { echo "strider: $*" >&2; }
die() { say "$@" && exit 1; }
has() { command -v "$1" >/dev/null; }

as_root() {
  if [[ $(id -u) == 0 ]]; then "$@"; else has sudo && sudo "$@"; fi
}

# debian_install PACKAGE...
debian_install() {
  if ! has dpkg-query; then
    say "not a Debian system, so assuming the equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf ' ${db:Status-Status}' "$package" 2>/dev/null) == *" installed"* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing Debian packages: ${missing[*]}"
  # One unreachable source fails the update, though the others may be enough.
  as_root apt-get update -qq >&2 || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 ||
    die "run as root: apt-get update && apt-get install ${missing[*]}"
}

# conda_install NAME VERSION PROGRAM: provides $cache/NAME-VERSION/bin/PROGRAM.
conda_install() {
  local prefix=$cache/$1-$2 tool
  [[ ! -x $prefix/bin/$3 ]] || return 0
  for tool in micromamba mamba conda; do
    has "$tool" || continue
    say "installing $1 $2 in $prefix with $tool"
    rm -rf "$prefix" # What an interrupted attempt left.
    "$tool" create -q -y -p "$prefix" --override-channels -c conda-forge "$1=$2" >&2 && return
  done
  return 1
}

# python_with "REQUIREMENTS" SCRIPT ARGUMENT...: runs a script, in a cached environment
# with the packages of those files.
python_with() {
  local file lists flags venv
  read -ra lists <<<"$1"
  venv=$cache/python-$(cat "${lists[@]}" | sha256sum | cut -c-8)
  if [[ ! -e $venv/installed ]]; then
    say "installing $1 in $venv"
    debian_install python3-venv && python3 -m venv --clear "$venv" || return
    for file in "${lists[@]}"; do
      flags=(-q --disable-pip-version-check)
      [[ $file != *no-deps* ]] || flags+=(--no-deps)
      "$venv/bin/pip" install "${flags[@]}" -r "$file" >&2 || return
    done
    touch "$venv/installed"
  fi
  "$venv/bin/python" "${@:2}"
}
