cmake_minimum_required(VERSION 3.22)
project(edgewise VERSION 0.1.0 LANGUAGES NONE DESCRIPTION "ONNX to int8 compiler and runtime for edge devices")

find_program(ANY_COMPILER NAMES c++ g++ clang++)
if(NOT ANY_COMPILER AND NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  message(FATAL_ERROR "Edgewise needs a C++ compiler. On Debian or Ubuntu, run:\n  sudo apt-get install g++")
endif()
enable_language(CXX)

option(EDGEWISE_BUILD_TESTS "Add the unit_tests target" OFF)
option(EDGEWISE_RUNTIME_ONLY "Build only what runs engines, as for a board" OFF)
option(EDGEWISE_PYTHON "Add the Python module" OFF)
option(EDGEWISE_FUZZ "Add the fuzzer, which needs clang" OFF)
option(EDGEWISE_WERROR "Treat warnings as errors" OFF)
set(EDGEWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(GNUInstallDirs)
include(CompilerSettings)
include(Dependencies)
include(PrecompiledHeaders)
include(Modules)

# From the bottom up; docs/architecture.md says what each folder holds.
edgewise_module(base USES fmt::fmt Threads::Threads ZLIB::ZLIB)
edgewise_module(tensor USES edgewise_base)
edgewise_module(ops USES edgewise_tensor)
edgewise_module(kernels USES edgewise_base)
edgewise_module(engine USES edgewise_ops Protozero::Protozero)
edgewise_module(devices USES edgewise_tensor ${CMAKE_DL_LIBS} WITHOUT vta/simulator_library.cpp)
edgewise_module(runtime USES edgewise_engine edgewise_kernels edgewise_devices)
include(InstructionSets)
# Their code reads descriptions, builds graphs, steers bodies or serves rare models, so it may as well keep the runtime
# small.
edgewise_optimize_for_size(engine ops/classical ops/contrib ops/control ops/movement ops/sequence ops/shape ops/training
                           ops/transformer)
# The simulator of a fabric spends its time in loops that only -O3 turns into vector code.
set_source_files_properties(src/devices/dataflow/row_unit.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

add_library(edgewise_api OBJECT src/api/runtime.cpp)
target_include_directories(edgewise_api PUBLIC include)
target_compile_definitions(edgewise_api PRIVATE EDGEWISE_VERSION="${PROJECT_VERSION}")
target_link_libraries(edgewise_api PUBLIC edgewise_runtime)
edgewise_shared_library(runtime edgewise "")
target_link_libraries(shared_runtime PRIVATE edgewise_api)

# Linked statically, so that it is one file to copy to a board.
add_executable(run_engine examples/run_engine.cpp)
target_link_libraries(run_engine PRIVATE edgewise_api)

add_library(edgewise_vta_simulator MODULE src/devices/vta/simulator_library.cpp)
target_link_libraries(edgewise_vta_simulator PRIVATE edgewise_devices)
set_target_properties(edgewise_vta_simulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

edgewise_module(ir USES edgewise_ops)
if(EDGEWISE_RUNTIME_ONLY)
  set_target_properties(edgewise_ir PROPERTIES EXCLUDE_FROM_ALL ON)  # only its tests need the interpreter
else()
  include(Compiler)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(Packages)
endif()

if(EDGEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(EDGEWISE_FUZZ OR (EDGEWISE_BUILD_TESTS AND NOT EDGEWISE_RUNTIME_ONLY))
  add_subdirectory(tests/fuzz)
endif()
