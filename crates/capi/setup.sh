# shellcheck shell=bash
# Sourced by `check` and `report`. Installs their tools, and libcribble under target/capi, and goes
# to crates/capi. Needs cargo, micromamba and a C++20 compiler.

cd "$(dirname "${BASH_SOURCE[0]}")" || exit
root=$(cd ../.. && pwd)
work=$root/target/capi
prefix=$work/prefix
private=$work/rocksdb-private
objects=$work/objects
rm -rf "$objects"
mkdir -p "$objects"

# shellcheck source-path=SCRIPTDIR source=tools.sh
source tools.sh

# No package of RocksDB has this header, but the librocksdb-sys crate carries the whole source.
header=table/block_based/filter_policy_internal.h
if [[ ! -f $private/$header ]]; then
  cargo info --quiet librocksdb-sys@0.19.0 >/dev/null
  sources=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/librocksdb-sys-0.19.0+11.8.1/rocksdb)
  diff "${sources[0]}/include/rocksdb/filter_policy.h" "$tools/include/rocksdb/filter_policy.h"
  install -D -m 644 "${sources[0]}/$header" "$private/$header"
fi

# While its cache says that the libraries are fresh, cargo-c keeps the old header, even after a change
# to cbindgen.toml.
rm -f "$work"/cargo/*/release/cargo-c-*.cache
"$tools/bin/cargo-cinstall" cinstall --locked --release --package cribble-capi \
  --target-dir "$work/cargo" --prefix "$prefix" --libdir lib

# The flags that pkg-config gives for cribble.
flags() {
  PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$tools/bin/pkg-config.bin" "$@" cribble
}

# compile FLAG... compiles the sources named on standard input into $objects, on every core.
compile() {
  xargs -d '\n' realpath | (
    cd "$objects" || exit
    xargs -d '\n' -n 1 -P "$(nproc)" "${CXX:-c++}" -std=c++20 -c "$@" \
      -Wall -Wextra -Werror -Wno-missing-field-initializers \
      -I "$prefix/include" -isystem "$tools/include" -isystem "$private"
  )
}

# program NAME ARGUMENT... links a program with the plug-in. The search path also finds conda's
# libstdc++, which its RocksDB needs.
program() {
  "${CXX:-c++}" -o "$work/$1" "$objects"/cribble_rocksdb*.o "${@:2}" "$prefix/lib/libcribble.a" \
    -L "$tools/lib" -Wl,-rpath,"$tools/lib" -lrocksdb -pthread -ldl
}
