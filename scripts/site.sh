# shellcheck shell=bash disable=SC2154
# ./dev docs. A warning or a dead link fails it.

make_site() {
  # The Python reference reads the installed package, which has the extension's stub.
  [[ -n ${CI:-} && -f build/python/python/_core.pyi ]] || install_wheel
  has doxygen || install_packages doxygen
  need_python_packages docs 'mkdocs>=1.6,<2' 'mkdocs-material>=9.5,<10' 'mkdocstrings-python>=1.16,<3' ruff
  PATH=$PWD/.dev/docs/bin:$PATH QFERRY_PACKAGES=$(realpath "$python_home"/lib/python*/site-packages) NO_MKDOCS_2_WARNING=true \
    .dev/docs/bin/mkdocs build --strict --config-file scripts/site/mkdocs.yml
  say "Open build/site/index.html"
}
