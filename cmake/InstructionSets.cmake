# Each instruction set's kernels are one source file with its own flags. Nothing else may use those instructions, since
# the choice is made at run time.
target_compile_options(edgewise_kernels PRIVATE -O3 -Wno-psabi)

function(edgewise_instruction_set folder)
  set_source_files_properties(src/kernels/${folder}/kernels.cpp PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  edgewise_instruction_set(avx2 -mavx2 -mfma -mf16c)
  edgewise_instruction_set(avxvnni -mavx2 -mavxvnni)
  edgewise_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mfma -DEDGEWISE_512_BIT_VECTORS
                           -Wno-uninitialized)  # GCC 12 reports it within its own intrinsics
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  edgewise_instruction_set(dotprod -march=armv8.2-a+dotprod)
  edgewise_instruction_set(i8mm -march=armv8.2-a+i8mm)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It would load ahead until the sums of a tile no longer fit the registers.
    target_compile_options(edgewise_kernels PRIVATE -fno-schedule-insns)
  endif()
endif()
