# Sets `result` to what a build compiles its kernels for, unless it is told.
function(qferry_default_cuda_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capabilities RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(capabilities "")  # it prints its complaints there too
  endif()
  set(nvcc ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX})
  list(GET nvcc 0 nvcc)
  execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" capabilities "${capabilities}")

  # Machine code for the A100 and H100 families; the driver compiles the PTX for any other.
  set(common 75-virtual 80-real 90-real)
  set(chosen "")
  foreach(capability IN LISTS capabilities)
    if(known MATCHES "sm_${capability}\n")
      list(APPEND chosen ${capability}-real)
    else()
      list(APPEND chosen 75-virtual)
    endif()
  endforeach()
  if(SKBUILD AND chosen)
    # pip builds for this machine. With PTX too, the package still runs on a later GPU.
    list(TRANSFORM chosen REPLACE "-real" "")
  else()
    list(PREPEND chosen ${common})
  endif()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()
