set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Only the kernels gain from -O3, and it would double the time to build the rest.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without the sloppiness, ccache passes over whatever uses a precompiled header. Relative paths in its keys let
  # checkouts in different folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}"
                                  CCACHE_NOHASHDIR=true "${CCACHE_PROGRAM}")
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these falsely, inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_options(-Wno-psabi)  # notes on how GCC 6 passed arguments
  add_compile_definitions(_FILE_OFFSET_BITS=64)
endif()
if(EDGEWISE_WERROR)
  add_compile_options(-Werror)
endif()

# A multiply and an add fuse only where the source says so. Otherwise results would differ between processors.
add_compile_options(-ffp-contract=off -fno-math-errno)

# The runtime shares files with the compiler, and a board needs only some of their functions.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

if(EDGEWISE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${EDGEWISE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${EDGEWISE_SANITIZE})
  # The sanitizers' tables hold millions of addresses, which would be relocated at each start.
  add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()
if(EDGEWISE_FUZZ)
  # GCC defines the macro by itself. clang 14 does not.
  add_compile_options(-fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__=1)
endif()
