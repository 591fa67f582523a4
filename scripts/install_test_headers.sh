# shellcheck shell=bash
# Headers for ./dev that only the tests, an example and a benchmark use: NanoVDB's and DLPack's.

new_nanovdb=$PWD/.dev/nanovdb-13
old_nanovdb=$PWD/.dev/nanovdb-10
unpack_nanovdb() {
  unpack_debian "$new_nanovdb" forky libnanovdb-dev
  unpack_debian "$old_nanovdb" trixie libnanovdb-dev
}

# Adds to `settings`. Where it cannot be had, the tests that need it skip.
want_nanovdb() {
  [ -f "$old_nanovdb/unpacked" ] || has apt-get || return 0
  unpack_nanovdb
  settings+=(-DQFERRY_NANOVDB_INCLUDE_DIR="$new_nanovdb/usr/include"
    -DQFERRY_OLD_NANOVDB_INCLUDE_DIR="$old_nanovdb/usr/include")
}

dlpack=$PWD/.dev/dlpack
unpack_dlpack() { unpack_debian "$dlpack" forky libdlpack-dev; }

want_dlpack() {
  [ -f "$dlpack/unpacked" ] || has apt-get || return 0
  unpack_dlpack
  settings+=(-DQFERRY_DLPACK_INCLUDE_DIR="$dlpack/usr/include")
}
