# Parsing the standard library is two fifths of the build. Only GCC and the fuzzer's build precompile it, so the clang
# build still finds a missing include.
set(standard_headers
    <algorithm> <array> <cmath> <functional> <map> <memory> <numeric> <optional> <span> <string> <variant> <vector>
    <fmt/core.h>)

# Makes a target whose precompiled header others can share. Their flags and definitions must equal its own.
function(edgewise_shared_header name)
  cmake_parse_arguments(PARSE_ARGV 1 shared "" "" "HEADERS;USES")
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT EDGEWISE_FUZZ)
    return()
  endif()
  file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp" CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_link_libraries(${name} PRIVATE fmt::fmt ${shared_USES})
  target_precompile_headers(${name} PRIVATE ${standard_headers} ${shared_HEADERS})
  # A system upgrade gives headers new dates that are still in the past. Ninja would keep the result, and clang refuse it.
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

function(edgewise_use_shared_header target name)
  if(TARGET ${name})
    target_precompile_headers(${target} REUSE_FROM ${name})
    target_compile_options(${target} PRIVATE -fpch-preprocess)  # for ccache
  endif()
endfunction()
