# shellcheck shell=bash
# Kokkos for ./dev: the one that Kokkos_ROOT names, or else Debian unstable's OpenMP build in .dev/.

debian_kokkos=$PWD/.dev/kokkos
unpack_kokkos() {
  unpack_debian "$debian_kokkos" sid 'libkokkos-dev ^libkokkos[0-9.]+$ libc6 libstdc++6 libgcc-s1' \
    mend_kokkos_package
}

# Adds to `settings`.
need_kokkos() {
  [ -z "${Kokkos_ROOT:-}" ] || return 0
  unpack_kokkos
  settings+=(-DKokkos_ROOT="$debian_kokkos/usr" -DBACKEND=CPU)
}

mend_kokkos_package() {
  local libraries package unshipped
  libraries=$(dirname "$1"/usr/lib/*/libkokkoscore.so)
  package=$libraries/cmake/Kokkos
  sed -i "s|\"/usr/include|\"$1/usr/include|" "$package/KokkosTargets.cmake"
  # The package names these two, which hold no code, and leaves them out.
  for unshipped in algorithms simd; do ar rc "$libraries/libkokkos$unshipped.a"; done
  # It needs the C and C++ libraries of its own suite, and so their loader.
  rm -f "$libraries"/lib{c,m,dl,pthread}.so
  cat >>"$package/KokkosConfig.cmake" <<END
set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_LINK_OPTIONS
  "LINKER:--dynamic-linker=$(echo "$libraries"/ld-linux*),--disable-new-dtags,--allow-shlib-undefined")
END
}
