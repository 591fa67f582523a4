# How qferry's own targets are compiled. Nothing here reaches a user's targets.
add_library(qferry_internal INTERFACE)
target_include_directories(qferry_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(qferry_internal INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow -fopenmp-simd>
  $<$<COMPILE_LANGUAGE:HIP>:-Wall -Wextra>)

# GCC 12 takes the sum of a literal and a string for an overlapping copy (its bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(qferry_internal INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()

if(QFERRY_WERROR)
  target_compile_options(qferry_internal INTERFACE
    $<$<COMPILE_LANGUAGE:CXX,HIP>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()

if(QFERRY_SANITIZE)
  target_compile_options(qferry_internal INTERFACE $<$<COMPILE_LANGUAGE:CXX>:
    -fsanitize=${QFERRY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer>)
  # Sanitized loops cannot be vectorised.
  target_compile_options(qferry_internal INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-pass-failed>)
  target_link_options(qferry_internal INTERFACE -fsanitize=${QFERRY_SANITIZE})
endif()

# Hides all that QFERRY_API does not mark.
function(qferry_export_only_public target)
  set(map ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map} VISIBILITY_INLINES_HIDDEN ON
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden HIP_VISIBILITY_PRESET hidden)
endfunction()
