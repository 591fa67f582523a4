# shellcheck shell=bash disable=SC2154
# ./dev check-gpu. It installs nothing, since a machine with a GPU often has no network.

# `logged NAME COMMAND...` keeps the command's output, and shows its end if it fails.
logged() {
  local name=$1 log=$check_folder/$1.log start=$SECONDS
  if "${@:2}" &>"$log"; then
    say "$name passed in $((SECONDS - start)) s"
  else
    tail -n 40 "$log" >&2
    say "$name FAILED after $((SECONDS - start)) s; see $log"
    return 1
  fi
}

build_for_gpu() {
  local preset=$1 settings=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=4)
  [ ! -f "$old_nanovdb/unpacked" ] || want_nanovdb
  [ ! -f "$dlpack/unpacked" ] || want_dlpack
  [[ $preset != hip-nvidia || ! -f .dev/hip-nvidia/unpacked ]] || need_hip_for_nvidia
  cmake --preset "$preset" -B "$check_folder/$preset" "${settings[@]}" &&
    nice cmake --build "$check_folder/$preset" --parallel "$(job_count)"
}

# These spend their time in the frameworks' compilers, and need no GPU to themselves.
framework_tests=(tests/python/test_{circuits_in_torch,jax,pennylane,torch_fidelity}.py)

pytest_on_gpu() {
  "$check_folder/python/bin/python" -m pytest --quiet --durations=10 -m gpu "$@"
}

# pytest's status is 5 if the framework is absent, so that it skips the whole file.
test_framework() {
  pytest_on_gpu "$1" || [ $? -eq 5 ]
}

# In an environment of its own, which sees the packages of the one that the tests would use.
test_python_on_gpu() {
  local backend=${1%%-*} python=python3 home=$check_folder/python
  [ ! -x "$python_home/bin/pytest" ] || python=$python_home/bin/python
  "$python" -c 'import torch._dynamo, jax' &>/dev/null & # fills the cache while the wheel builds
  "$python" -m venv --clear --without-pip "$home" &&
    "$python" -c 'import sys; print(f"import site; list(map(site.addsitedir, {sys.path[1:]}))")' \
      >"$("$home/bin/python" -c 'import site; print(site.getsitepackages()[0])')/outer.pth" &&
    "$home/bin/python" -m pip install . --no-index --no-deps --no-build-isolation --ignore-installed \
      --config-settings={build-dir="$check_folder/wheel",cmake.define.BACKEND="$backend"} &&
    pytest_on_gpu "${framework_tests[@]/#/--ignore=}"
}

# The self-test runs every kernel family, at sizes that these tools get through in seconds.
sanitize() {
  local tool=$1 filter=()
  # The vendor's libraries have races of their own.
  [ "$tool" != racecheck ] || filter=(--kernel-name kns=qferry)
  CUDA_MODULE_LOADING=LAZY compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no "${filter[@]}" \
    "$check_folder/$2/tests/qferry_tests" --gtest_filter="$3"
}

check_gpu() {
  local preset=${1:-$(default_preset)} jobs=() failed=0 job file
  [ "$preset" != cpu ] || fail "This machine has no GPU that qferry can use."
  check_folder=$PWD/build/check-gpu
  mkdir -p "$check_folder"
  # Many tests start Python anew, and without its cache each would compile PyTorch again.
  unset PYTHONDONTWRITEBYTECODE
  export PYTHONPYCACHEPREFIX=$check_folder/pycache
  if [ "$preset" != hip-amd ]; then
    CUDACXX=$(find_nvcc) || CUDACXX=$(realpath -e .dev/cuda/lib/python*/site-packages/nvidia/cu13/bin/nvcc) ||
      fail "There is no nvcc. Run ./dev setup once, with a network."
    export CUDACXX CUDAARCHS=${CUDAARCHS:-$(gpu_architectures)}
  fi

  # The Python tests use the GPU while the C++ tests are still being compiled, so their
  # wheel comes first.
  if [ "$preset" = hip-nvidia ]; then
    say "Skipped the Python tests: there is no package for HIP on NVIDIA"
  else
    logged python test_python_on_gpu "$preset" &
    jobs+=($!)
  fi
  logged build build_for_gpu "$preset" || failed=1
  for job in "${jobs[@]}"; do wait "$job" || failed=1; done
  [ -x "$check_folder/$preset/tests/qferry_tests" ] || exit 1

  python3 scripts/matrix.py --gpu-only "$check_folder/$preset" || failed=1
  jobs=()
  [ "$preset" = hip-nvidia ] || for file in "${framework_tests[@]}"; do
    logged "$(basename "$file" .py)" test_framework "$file" &
    jobs+=($!)
  done
  if [ "$preset" = hip-amd ]; then
    say "Skipped the sanitizer: compute-sanitizer is for NVIDIA's GPUs"
  else
    PATH=$PATH:${CUDACXX%/*}
    for tool in memcheck racecheck synccheck initcheck; do
      logged "$tool" sanitize "$tool" "$preset" "On/Selftest.Checks*/${preset%%-*}0" &
      jobs+=($!)
    done
  fi
  for job in "${jobs[@]}"; do wait "$job" || failed=1; done
  [ "$preset" = hip-nvidia ] || (cd "$check_folder" && grep -E '^[0-9]+ (passed|failed|skipped)' python.log test_*.log) || failed=1
  [ "$failed" -eq 0 ] || fail "Failed, after $SECONDS s"
  say "All passed, in $SECONDS s"
}
