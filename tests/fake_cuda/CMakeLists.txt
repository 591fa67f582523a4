# The library's own objects, linked to a fake in place of NVIDIA's runtime and driver. The backend
# looks for the driver by this file name, and finds it already loaded.
add_library(fake_cuda SHARED driver.cpp machine.cpp profiler.cpp runtime.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(fake_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(fake_cuda PRIVATE qferry_internal)

add_suite(qferry_two_gpu_tests contract two_gpu_test.cpp $<TARGET_OBJECTS:qferry>)
add_dependencies(qferry_two_gpu_tests qferry)
target_include_directories(qferry_two_gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(qferry_two_gpu_tests PRIVATE cxx_std_20)
target_compile_features(fake_cuda PRIVATE cxx_std_20)
target_link_libraries(qferry_two_gpu_tests PRIVATE
  fake_cuda qferry_codecs qferry_internal GTest::gmock GTest::gtest_main Threads::Threads ${CMAKE_DL_LIBS})
# Such a path comes before LD_LIBRARY_PATH, which may lead to the real driver.
target_link_options(qferry_two_gpu_tests PRIVATE LINKER:--disable-new-dtags)
