# shellcheck shell=bash
# The Python package for ./dev: a wheel, installed beside the libraries that it is tested with.

python_home=.dev/python

need_python_headers() {
  python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
    2>/dev/null || install_packages python3-dev
}

install_wheel() {
  local peers=(torch jax) settings=()
  if [ "$(default_preset)" = cuda ]; then
    need_nvcc
    peers=(torch 'jax[cuda13]' cupy-cuda13x numba-cuda)
  fi
  [ -z "${CUDAARCHS:-}" ] || settings+=("--config-settings=cmake.define.CMAKE_CUDA_ARCHITECTURES=$CUDAARCHS")
  [ -z "${CI:-}" ] || settings+=(--config-settings=cmake.define.QFERRY_WERROR=ON)
  need_build_tools
  need_python_headers
  use_ccache
  need_python_packages python numpy pytest mypy 'nanobind>=3.1,<4' scikit-build-core \
    pyarrow pandas polars duckdb qiskit qiskit-qasm3-import qiskit-machine-learning scikit-learn matplotlib tqdm \
    mpi4py pennylane warp-lang pytest-mock flaky 'moto[s3]' flask flask-cors "${peers[@]}"

  say "Building a wheel into build/wheel"
  rm -f build/wheel/*.whl
  local pip=("$python_home/bin/pip" --quiet --disable-pip-version-check)
  CMAKE_BUILD_PARALLEL_LEVEL=$(job_count) "${pip[@]}" wheel . --no-deps --no-build-isolation \
    --wheel-dir build/wheel --config-settings=build-dir=build/python "${settings[@]}"
  "${pip[@]}" install --no-deps --force-reinstall build/wheel/*.whl
}

test_python() {
  install_wheel
  [ -z "${CI:-}" ] || unpack_kokkos # for the manual's examples
  "$python_home/bin/pytest" "$@"
}

bench_python() {
  install_wheel
  build cuda qferry_probe
  "$python_home/bin/python" -m bench.interop.python_calls --build build/cuda "$@"
}

bench_with_wheel() {
  install_wheel
  "$python_home/bin/python" -m "bench.$1" "${@:2}"
}
