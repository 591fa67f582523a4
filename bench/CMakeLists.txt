add_library(qferry_probe MODULE probe.cpp)
target_link_libraries(qferry_probe PRIVATE qferry qferry_internal)
set_target_properties(qferry_probe PROPERTIES PREFIX "" OUTPUT_NAME probe)

if(TARGET qferry_vendor)
  qferry_add_gpu_sources(qferry_probe gpu_probe.cu transfer_probe.cpp)
  target_link_libraries(qferry_probe PRIVATE qferry_vendor)
endif()
