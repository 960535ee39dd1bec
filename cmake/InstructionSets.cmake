# Each instruction set's kernels are one source file with its own flags. Nothing else may use those instructions, since
# the choice is made at run time.
target_compile_options(edgewise_kernels PRIVATE -O3 -Wno-psabi)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(src/kernels/avx2/kernels.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(src/kernels/avx512/kernels.cpp PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512vnni")
endif()
