# shellcheck shell=bash
# Sourced by setup.sh and .ci/engines. Installs a prebuilt RocksDB, cargo-c and gtest under $tools.

# shellcheck source-path=SCRIPTDIR source=../../.ci/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../.ci/tools.sh"

# cargo-c brings cbindgen, so pinning it also pins the header's layout. The subshell keeps the many
# programs that come with these off PATH.
(conda_forge rocksdb 'rocksdb=11.8.1=*default' cargo-c=0.10.19 gtest)
# shellcheck disable=SC2034 # for the scripts that source this
tools=$cache/rocksdb
