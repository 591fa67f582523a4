# Built by pip, which installs into the package's own folder: see pyproject.toml.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE qferry qferry_internal)
target_compile_definitions(_core PRIVATE QFERRY_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

# A wheel holds no links, so each of the library's names would be a copy.
set_property(TARGET qferry PROPERTY VERSION)
set_property(TARGET qferry PROPERTY SOVERSION)
install(TARGETS qferry)
install(TARGETS _core DESTINATION .)

nanobind_add_stub(qferry_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION .)
