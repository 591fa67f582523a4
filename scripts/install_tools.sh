# shellcheck shell=bash
# How ./dev gets its tools: Debian's or Ubuntu's packages, and Python's into .dev/.
# Nothing is downloaded if it is already there, so a prepared machine needs no network.

say() { echo "dev: $*" >&2; }
fail() {
  say "$*"
  exit 1
}
has() { command -v "$1" >/dev/null; }

# announced FUNCTION [ARGUMENT...] lists all that the function will install, and then runs it.
# In the first pass each installer only describes itself, through `listed`.
announced() {
  local list
  list=$(only_listing=yes "$@" | awk '!seen[$0]++')
  [ -z "$list" ] || say "This needs to install:"$'\n'"$list"
  if [ -n "${dry_run:-}" ]; then
    [ -n "$list" ] || say "Nothing needs to be installed"
    exit
  fi
  "$@"
}
is_listing() { [ -n "${only_listing:-}" ]; }
listed() { is_listing && echo "  $*"; }

install_packages() {
  [ $# -gt 0 ] || return 0
  ! listed "on this machine, with apt-get as root: $*" || return 0
  local as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  if ! has apt-get || ! has "${as_root[0]:-apt-get}"; then
    fail "Install these, or their like, and run this again: $*"
  fi
  say "Installing $*"
  {
    flock 9 # apt does not wait for another ./dev
    # One unreachable source need not stop the install.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq -y --no-install-recommends "$@" >/dev/null
  } 9<"${BASH_SOURCE[0]}"
}

need_packages() { dpkg-query --status "$@" &>/dev/null || install_packages "$@"; }

# unpack_debian FOLDER SUITE PACKAGES [THEN] takes packages of another Debian release, installs
# nothing, and runs `THEN FOLDER`.
unpack_debian() {
  {
    flock 8 # another ./dev may want the same folder
    unpack_debian_alone "$@"
  } 8<dev
}

unpack_debian_alone() {
  local folder=$1 suite=$2 packages apt=$1/apt package
  read -ra packages <<<"$3"
  [ ! -f "$folder/unpacked" ] || return 0
  need_packages debian-archive-keyring
  ! listed "into ${folder#"$PWD/"}, from Debian $suite: $3" || return 0
  say "Unpacking ${packages[0]} of Debian $suite into $folder"
  rm -rf "$folder"
  mkdir -p "$apt/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "${DEBIAN_MIRROR:-http://deb.debian.org/debian} $suite main" >"$apt/sources.list"
  local apart=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State=$apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$apt"
    -o "APT::Sandbox::User=$(id -un)")
  (cd "$apt" && apt-get "${apart[@]}" update && apt-get "${apart[@]}" download "${packages[@]}") >&2
  for package in "$apt"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -r "$apt"
  "${4:-true}" "$folder"
  touch "$folder/unpacked"
}

has_header() {
  local prefix prefixes
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}:/usr/local:/usr"
  for prefix in "${prefixes[@]}"; do
    [ ! -f "$prefix/include/$1" ] || return 0
  done
  return 1
}

need_build_tools() {
  local missing=()
  has "${CXX:-g++}" || missing+=(g++)
  has cmake || missing+=(cmake)
  has ninja || missing+=(ninja-build)
  has_header nlohmann/json.hpp || missing+=(nlohmann-json3-dev)
  has_header zlib.h || missing+=(zlib1g-dev)
  has_header png.h || missing+=(libpng-dev)
  has_header blosc.h || missing+=(libblosc-dev)
  has_header gmock/gmock.h || missing+=(libgtest-dev libgmock-dev)
  [[ -n ${QFERRY_LAPACK:-} || $(PATH=$PATH:/sbin ldconfig -p) == *libopenblas.so.0* ]] || missing+=(libopenblas0)
  [[ $(PATH=$PATH:/sbin ldconfig -p) == *libarchive.so.13* ]] || missing+=(libarchive13)
  install_packages "${missing[@]}"
}

need_mpi() { has mpicxx || install_packages libopenmpi-dev openmpi-bin pkgconf; }

# The presets share most of their objects.
use_ccache() {
  [ -z "${CI:-}" ] || has ccache || install_packages ccache
  has ccache || return 0
  export CXX=${CXX:-c++} # CMake's choice; pip's would be g++, which ccache takes for another compiler
  export CCACHE_DIR=${CCACHE_DIR:-$PWD/.dev/ccache} CCACHE_BASEDIR=${CCACHE_BASEDIR:-$PWD}
  export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
  export CMAKE_CUDA_COMPILER_LAUNCHER=${CMAKE_CUDA_COMPILER_LAUNCHER-ccache}
}

# need_python_packages NAME PACKAGE... fills the virtual environment .dev/NAME.
need_python_packages() {
  local folder=.dev/$1
  shift
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
  python3 -c 'import ensurepip, venv' 2>/dev/null || install_packages python3-venv ca-certificates
  ! listed "into $folder, from PyPI: $*" || return 0
  say "Installing $* into $folder"
  python3 -m venv "$folder"
  local pip_install=("$folder/bin/pip" install --quiet --disable-pip-version-check --no-compile)
  # uv unpacks PyTorch's gigabytes in half the time, but does not read a user's pip.conf.
  if [[ -n ${CI:-} && " $* " == *" torch "* ]]; then
    "${pip_install[@]}" uv
    "$folder/bin/uv" pip install --quiet --no-cache --python "$folder" "$@" || "${pip_install[@]}" "$@"
  else
    "${pip_install[@]}" "$@"
  fi
  echo "$*" >"$folder/installed"
}

# Apache Arrow's C++ library, from its makers' own Python package. Adds to `settings`.
want_arrow() {
  ! has_header parquet/arrow/reader.h || return 0
  local folder
  folder=$(python3 -c 'import pyarrow.parquet; print(*pyarrow.__path__)' 2>/dev/null) || true
  if [ ! -f "$folder/include/parquet/arrow/reader.h" ]; then
    need_python_packages arrow 'pyarrow>=21'
    ! is_listing || return 0
    folder=$(realpath .dev/arrow/lib/python*/site-packages/pyarrow)
  fi
  settings+=(-DQFERRY_PYARROW_DIR="$folder")
}

# need_conda_packages FOLDER PACKAGE... takes them from conda-forge.
need_conda_packages() {
  local folder=$1
  shift
  [ ! -f "$folder/installed" ] || return 0
  ! listed "into ${folder#"$PWD/"}, from conda-forge: $*" || return 0
  has micromamba || fail "This needs micromamba, to install $*"
  say "Installing $* into $folder"
  rm -rf "$folder"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
  touch "$folder/installed"
}

ask_gpus() { nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null | grep -E '^[0-9]' || true; }

# "80;90", or nothing if no NVIDIA GPU answers.
gpu_architectures() { ask_gpus compute_cap | tr -d . | sort -nu | paste -sd ';'; }

driver_runs_packaged_cuda() {
  [ "$(ask_gpus driver_version | head -n 1 | cut -d . -f 1)" -ge 580 ] &&
    [ "$(gpu_architectures | cut -d ';' -f 1)" -ge 75 ]
}

# Of CUDA 12 or later.
find_nvcc() {
  local candidate
  for candidate in "${CUDACXX:-nvcc}" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; do
    if "$candidate" --version 2>/dev/null | grep -E 'release (1[2-9]|[2-9][0-9])\.' >/dev/null; then
      command -v "$candidate"
      return
    fi
  done
  return 1
}

# Sets CUDACXX. With no toolkit on the machine, takes NVIDIA's own Python packages of the compiler.
need_nvcc() {
  if ! CUDACXX=$(find_nvcc); then
    need_python_packages cuda nvidia-{cuda-nvcc,cuda-crt,cuda-cccl,cuda-runtime,cuda-profiler-api,nvtx,nvvm}=='13.0.*'
    ! is_listing || return 0
    local toolkit
    toolkit=$(realpath .dev/cuda/lib/python*/site-packages/nvidia/cu13)
    # The names under which nvcc and CMake look for the runtime.
    ln -sfn lib "$toolkit/lib64"
    ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
    CUDACXX=$toolkit/bin/nvcc
  fi
  export CUDACXX
}

# The same for CUDA 12.0, the oldest that we support.
need_oldest_nvcc() {
  need_conda_packages "$PWD/.dev/cuda-12" cuda-version=12.0 cuda-{nvcc-impl,cudart-static}
  need_python_packages nvtx-12 'nvidia-nvtx-cu12==12.1.*'
  ! is_listing || return 0
  ln -sfn "$PWD"/.dev/nvtx-12/lib/python*/site-packages/nvidia/nvtx/include/nvtx3 .dev/cuda-12/targets/*/include/
  export CUDACXX=$PWD/.dev/cuda-12/bin/nvcc
}
