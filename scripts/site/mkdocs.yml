# hooks.py supplies the pages, each at the place that it has in the checkout.
site_name: qferry
docs_dir: ../../docs
site_dir: ../../build/site
use_directory_urls: false # so that it opens without a server
hooks: [hooks.py]
extra_css: [wide.css]
not_in_nav: "*"

theme:
  name: material
  font: false
  palette: {primary: teal}
  features: [content.code.copy, navigation.footer, navigation.sections]

validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [!ENV QFERRY_PACKAGES]
          options:
            filters: ["!^_"]
            heading_level: 2
            inherited_members: true
            merge_init_into_class: true
            docstring_options: {warnings: false} # of the arguments that share a line
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start: README.md
  - Quantum states:
      - docs/encodings.md
      - docs/circuits.md
      - docs/kernel-methods.md
      - docs/tables.md
  - Sparse grids:
      - docs/index-grids.md
      - docs/grids.md
  - From Python:
      - docs/python.md
      - docs/pennylane.md
      - docs/jax.md
      - docs/qiskit.md
      - docs/scikit-learn.md
      - docs/qdp.md
  - From compiled code:
      - docs/library.md
      - docs/ordering.md
      - docs/kokkos.md
      - docs/fortran.md
      - docs/c-interface.md
  - Running it:
      - docs/building.md
      - docs/command-line.md
      - docs/mpi.md
      - docs/hip.md
      - docs/performance.md
  - Reference:
      - Python: reference/python.md
      - C++ and C: reference/cpp/annotated.html
      - CHANGELOG.md
  - Developing:
      - CONTRIBUTING.md
      - docs/internals.md
