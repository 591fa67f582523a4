file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS *.cpp)
target_sources(qferry PRIVATE ${core_sources})

set_source_files_properties(runtime/order.cpp TARGET_DIRECTORY qferry PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(interop/c_calls.cpp TARGET_DIRECTORY qferry PROPERTIES
  COMPILE_DEFINITIONS QFERRY_VERSION="${PROJECT_VERSION}")

# Only its headers are needed. pip brings them in a Python package.
find_path(QFERRY_JSON_INCLUDE_DIR nlohmann/ordered_map.hpp PATH_SUFFIXES nlohmann_json/include)
if(NOT QFERRY_JSON_INCLUDE_DIR)
  message(FATAL_ERROR "qferry needs nlohmann/json 3.9 or later. Install nlohmann-json3-dev (or run "
                      "./dev setup), or add its prefix to CMAKE_PREFIX_PATH.")
endif()
add_library(qferry_json INTERFACE)
target_include_directories(qferry_json SYSTEM INTERFACE ${QFERRY_JSON_INCLUDE_DIR})
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_json>)

find_package(ZLIB REQUIRED)
add_library(qferry_codecs INTERFACE)
target_link_libraries(qferry_codecs INTERFACE ZLIB::ZLIB)
target_compile_definitions(qferry_codecs INTERFACE ZLIB_CONST)
target_link_libraries(qferry PRIVATE $<BUILD_INTERFACE:qferry_codecs>)

# c-blosc has no CMake package.
find_path(QFERRY_BLOSC_INCLUDE_DIR blosc.h)
find_library(QFERRY_BLOSC_LIBRARY blosc)
if(QFERRY_BLOSC AND QFERRY_BLOSC_INCLUDE_DIR AND QFERRY_BLOSC_LIBRARY)
  set(qferry_has_blosc ON PARENT_SCOPE)
  target_link_libraries(qferry_codecs INTERFACE ${QFERRY_BLOSC_LIBRARY})
  target_include_directories(qferry_codecs SYSTEM INTERFACE ${QFERRY_BLOSC_INCLUDE_DIR})
  set_source_files_properties(formats/nvdb/codec.cpp TARGET_DIRECTORY qferry PROPERTIES
    COMPILE_DEFINITIONS QFERRY_HAS_BLOSC)
else()
  message(STATUS "qferry: no c-blosc, so no BLOSC codec for .nvdb files")
endif()
