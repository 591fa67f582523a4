# shellcheck shell=bash
# ./dev wheel, and ./dev check-wheel.

# What a bundled library's licence asks us to pass on, as Debian has recorded it.
add_notices() {
  local library=$1 folder=$2 path package
  mkdir -p "$folder"
  for path in $(ldd "$library" | awk '/blosc|snappy|lz4|zstd|png/ { print $3 }') /usr/include/nlohmann/json.hpp; do
    package=$(dpkg-query --search "*/${path##*/}" | grep -m 1 -E 'blosc|snappy|lz4|zstd|png|nlohmann' | cut -d : -f 1)
    cp "/usr/share/doc/$package/copyright" "$folder/$package"
  done
}

# For the python3 on the PATH, and for every GPU since Turing, whichever this machine has.
make_wheel() {
  local name work=build/manylinux
  name=wheel-$(python3 -c 'import sys; print(sys.implementation.cache_tag)')
  need_build_tools
  need_python_headers
  need_nvcc
  use_ccache
  need_python_packages "$name" auditwheel patchelf wheel 'nanobind>=3.1,<4' scikit-build-core
  export PATH=$PWD/.dev/$name/bin:$PATH
  rm -rf "$work"/{plain,unpacked,packed}
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) CUDAARCHS=${CUDAARCHS:-75-virtual;80-real;90-real} \
    pip wheel . --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir "$work/plain" \
    --config-settings={build-dir="$work/$name",cmake.define.BACKEND=CUDA,cmake.define.CMAKE_REQUIRE_FIND_PACKAGE_PNG=ON}

  wheel unpack "$work"/plain/*.whl --dest "$work/unpacked" >/dev/null
  local files=("$work"/unpacked/*)
  add_notices "${files[0]}/qferry/lib/libqferry_cli.so" "$(echo "${files[0]}"/*.dist-info)/licenses/bundled"
  cp .dev/"$name"/lib/python*/site-packages/nanobind-*/licenses/LICENSE "$(echo "${files[0]}"/*.dist-info)/licenses/bundled/nanobind"
  mkdir "$work/packed"
  wheel pack "${files[0]}" --dest-dir "$work/packed" >/dev/null
  auditwheel repair "$work"/packed/*.whl --wheel-dir dist
  du -h dist/*.whl
}

# In a new root file system that has only Python. That takes root.
check_wheel() {
  local wheel=${1:-} suite=${2:-bookworm} root=$PWD/build/bare-root
  [ -f "$wheel" ] || fail "Name a wheel in dist/, and a Debian release that has its Python."
  [ "$(id -u)" -eq 0 ] || fail "This makes a root file system, so run it as root."
  need_packages debootstrap
  rm -rf --one-file-system "$root"
  debootstrap --variant=minbase --include=python3-venv "$suite" "$root" \
    "${DEBIAN_MIRROR:-http://deb.debian.org/debian}" >/dev/null
  python3 -m pip download --quiet --disable-pip-version-check --only-binary :all: --dest "$root/wheels" \
    --python-version "$(chroot "$root" python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')" numpy
  cp "$wheel" tests/package/check_wheel.py "$root/wheels/"
  env -i PATH=/env/bin:/usr/sbin:/usr/bin chroot "$root" sh -ec \
    'python3 -m venv /env; pip install --quiet --no-index --find-links /wheels qferry; cd /tmp; python /wheels/check_wheel.py'
}
