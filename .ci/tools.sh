# shellcheck shell=bash
# Sourced by the other scripts, to install what they need.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/cribble
mkdir -p "$cache"

# debian PACKAGE...
debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# conda_forge NAME PACKAGE...   Installs them under $cache/NAME, and puts its programs first on PATH.
conda_forge() {
  local prefix=$cache/$1
  if [[ ! -f $prefix/installed || $(<"$prefix/installed") != "${*:2}" ]]; then
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}"
    echo "${*:2}" >"$prefix/installed"
  fi
  PATH=$prefix/bin:$PATH
}

# from_crates_io PROGRAM VERSION   Builds one that neither of those has, and puts it first on PATH.
from_crates_io() {
  cargo install --quiet --locked --debug --root "$cache/cargo" "$1@$2"
  PATH=$cache/cargo/bin:$PATH
}
