cmake_minimum_required(VERSION 3.22)
project(edgewise VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "ONNX to int8 compiler and runtime for edge devices")

option(EDGEWISE_BUILD_TESTS "Add the unit_tests target" OFF)
option(EDGEWISE_WERROR "Treat warnings as errors" OFF)
set(EDGEWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(CompilerSettings)
include(Dependencies)
include(Modules)

# From the bottom up; docs/architecture.md says what each folder holds.
edgewise_module(base USES fmt::fmt Threads::Threads ZLIB::ZLIB)
edgewise_module(tensor USES edgewise_base)
edgewise_module(ops USES edgewise_tensor)
edgewise_module(kernels USES edgewise_base)
edgewise_module(engine USES edgewise_ops Protozero::Protozero)
edgewise_module(runtime USES edgewise_engine edgewise_kernels)
edgewise_module(ir USES edgewise_ops)
edgewise_module(onnx USES edgewise_ir Protozero::Protozero)
edgewise_module(data USES edgewise_tensor PkgConfig::libzip JPEG::JPEG PNG::PNG)
edgewise_module(rewrite USES edgewise_ir)
edgewise_module(quant USES edgewise_rewrite nlohmann_json::nlohmann_json)
edgewise_module(targets USES edgewise_quant edgewise_engine)
edgewise_module(driver USES edgewise_targets edgewise_runtime edgewise_onnx edgewise_data)
include(InstructionSets)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(edgewise ${cli_sources})
target_link_libraries(edgewise PRIVATE edgewise_driver CLI11::CLI11)
target_compile_definitions(edgewise PRIVATE EDGEWISE_VERSION="${PROJECT_VERSION}")
# It only parses flags and prints. Optimising its header-only libraries would add most of a minute to the build.
target_compile_options(edgewise PRIVATE -O0)

if(EDGEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
