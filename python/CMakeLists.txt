# Built by pip, which installs into the package's own folder: see pyproject.toml.
nanobind_add_module(_core NB_SUPPRESS_WARNINGS
  src/array_source.cpp src/bind_allocator.cpp src/bind_arrays.cpp src/bind_exchange.cpp
  src/bind_frameworks.cpp src/bind_grids.cpp src/bind_linalg.cpp src/bind_runtime.cpp src/bind_tables.cpp src/call.cpp
  src/interpreter.cpp src/lead_limit.cpp src/module.cpp src/operand.cpp src/pyarrow_files.cpp
  src/signals.cpp src/streams.cpp)
target_link_libraries(_core PRIVATE qferry qferry_internal)
target_compile_definitions(_core PRIVATE QFERRY_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

# A wheel holds no links, so each of the library's names would be a copy.
set_property(TARGET qferry PROPERTY VERSION)
set_property(TARGET qferry PROPERTY SOVERSION)
install(TARGETS qferry)
install(TARGETS _core DESTINATION .)
