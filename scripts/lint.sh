# shellcheck shell=bash disable=SC2154
# ./dev format and ./dev lint. The libraries' folders come from the install scripts.

# Named by version, because each release formats and warns differently. From 22 on, clang-tidy skips
# the system's headers, which makes it several times as fast.
clang_format=clang-format-14
clang_tidy=.dev/clang-tidy-22/bin/clang-tidy

need_linters() {
  local tool missing=()
  for tool in "$clang_format" shellcheck; do
    has "$tool" || missing+=("$tool")
  done
  install_packages "${missing[@]}"
  need_python_packages lint ruff==0.17.8 mypy==2.5.0 'numpy>=2,<3' 'nanobind>=3.1,<4'
}

sources() {
  find scripts include core backends plugins cli python tests bench examples -regex ".*\.\($1\)" | sort
}

format() {
  need_linters
  sources 'cpp\|hpp\|cu\|cuh' | xargs "$clang_format" -i
  .dev/lint/bin/ruff format --quiet .
}

need_for_lint() {
  need_linters
  need_build_tools
  need_python_headers
  need_mpi
  need_packages libboost-context-dev
  need_nvcc
  need_conda_packages "$PWD/${clang_tidy%/bin/*}" {clang-tools,clang-22,llvm-openmp}=22.1.0
  unpack_amd_headers
  unpack_kokkos
  unpack_nanovdb
  unpack_dlpack
  need_python_packages arrow 'pyarrow>=21'
}

lint() {
  announced need_for_lint
  sources 'cpp\|hpp\|cu\|cuh' | xargs "$clang_format" --dry-run --Werror
  .dev/lint/bin/ruff format --check .
  .dev/lint/bin/ruff check .
  python3 scripts/check_includes.py
  shellcheck --external-sources dev .ci/run scripts/*.sh
  tidy_commands "$@" | xargs -P "$(job_count)" -L 1 "$clang_tidy" --quiet 2>&1 |
    sed '/warnings\? generated/d'
  say "The linters found nothing"
}

# The extension's stub is generated as the wheel is built.
check_types() {
  install_wheel
  need_linters
  cp build/python/python/_core.pyi python/qferry/
  .dev/lint/bin/mypy
}

# A line for each of the given files, or for all. Parsing the headers takes most of the time, so in
# CI the files of a folder that a unity build would join share a line.
tidy_units() {
  local file files=("$@") unit
  [ $# -gt 0 ] || mapfile -t files < <(sources 'cpp\|cu' && sources cuh | grep vendor_wave)
  local -A units=()
  for file in "${files[@]}"; do
    unit=$file
    case $file in
      *.cu | */dlpack_test.cpp | */nanovdb_*.cpp | */cuda_driver_test.cpp | */gpu_program_test.cpp) ;;
      tests/*fuzz* | tests/emulator/* | */two_gpu_test.cpp | */vendor_test.cpp) ;;
      */mistakes.cpp | */mpi/* | tests/package/* | cli/main.cpp) ;;
      tests/* | core/* | cli/* | python/* | backends/cpu/runtime/* | backends/checker/* | backends/gpu/*)
        [ -z "${CI:-}" ] || unit=${file%/*} ;;
    esac
    units[$unit]+=" $file"
  done
  printf '%s\n' "${units[@]}"
}

# The flags come from no build, so that one run covers every backend.
tidy_commands() {
  local toolkit file others flags unified
  mkdir -p build/lint
  toolkit=$("$CUDACXX" --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
  local cuda="-Ibackends/cuda -isystem '$toolkit/include'"
  local hip="-Ibackends/hip -isystem '$amd_headers/usr/include' -D__HIP_PLATFORM_AMD__"
  # The emulator's headers let a kernel be read as plain C++.
  local emulated_nvidia="-Ibackends/cuda -isystem tests/emulator/nvidia"
  local emulated_amd="-Ibackends/hip -isystem tests/emulator/amd -D__HIP_PLATFORM_AMD__"
  local python
  python="-isystem '$(.dev/lint/bin/python -m nanobind --include_dir)'"
  python+=" -isystem '$(.dev/lint/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')'"
  tidy_units "$@" | while read -r file others; do
    case $file in
      backends/hip/*.cuh | tests/emulator/amd/*) flags=$emulated_amd ;;
      backends/hip/vendor*) flags=$hip ;;
      backends/*.cu* | tests/*.cu | tests/emulator/* | */two_gpu_test.cpp | */vendor_test.cpp) flags=$emulated_nvidia ;;
      */kokkos/*) flags="$cuda -fopenmp -idirafter ${clang_tidy%/bin/*}/include -isystem '$debian_kokkos/usr/include/kokkos'" ;;
      plugins/arrow/*) flags="-isystem '$(realpath .dev/arrow/lib/python*/site-packages/pyarrow/include)'" ;;
      */mpi/* | bench/distributed/shard.cpp) flags="-DOMPI_SKIP_MPICXX $(pkg-config --cflags-only-I mpi | sed 's/-I/-isystem /g')" ;;
      python/*) flags=$python ;;
      tests/interop/dlpack_test.cpp) flags="-isystem '$dlpack/usr/include'" ;;
      *nanovdb_old.cpp) flags="-isystem '$old_nanovdb/usr/include'" ;;
      *) flags="$cuda -isystem '$new_nanovdb/usr/include'" ;;
    esac
    if [ -n "$others" ]; then
      printf '%s ' '--checks=-bugprone-suspicious-include'
      if [[ $file == tests/* ]]; then
        flags+=" -include ${others// / -include }"
      else
        # Only in a file of this name does the analyser look at the sources that it includes.
        unified=build/lint/UnifiedSource-${file//\//-}
        tr ' ' '\n' <<<"$file $others" | sed 's/.*/#include "&"/' >"$unified"
        file=$unified
      fi
    elif [[ $file == @(*/kokkos/*|plugins/arrow/*) ]]; then
      # The analyser loses track of the reference counts in Kokkos and Arrow.
      printf '%s ' '--checks=-*.NewDelete*'
    fi
    case $file in
      backends/*.cu* | tests/*.cu) flags+=" -include tests/emulator/builtins.hpp" ;;
      *.cu) flags+=" -include scripts/kernels_as_cpp.hpp" ;;
    esac
    echo "$file -- -x c++ -std=c++20 -I. -Iinclude $flags -DQFERRY_TEST_GPU -DQFERRY_HAS_BLOSC -DQFERRY_HAS_PNG -DZLIB_CONST -DNANOVDB_USE_BLOSC" \
      -Xclang -analyzer-config -Xclang max-nodes=2000 \
      -DQFERRY_{VERSION,SOURCE,COMMAND,EXAMPLE,MPIEXEC,CONTRACT_TESTS}="'\"\"'"
  done
}
