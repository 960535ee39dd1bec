find_package(GTest REQUIRED)

# Tests spend their time in the libraries; optimising the tests themselves would only slow the build.
add_compile_options(-O0)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -fPIC")  # programs too, so that they can share the header of a library
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_custom_target(unit_tests)
edgewise_shared_header(test_header HEADERS <gtest/gtest.h> USES GTest::gtest)

# Makes the program <folder>_test of every source file under tests/unit/<folder>.
function(edgewise_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(REMOVE_ITEM sources ${kernel_sources})
  add_executable(${folder}_test EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${folder}_test PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gtest_main)
  edgewise_use_shared_header(${folder}_test test_header)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1)
  add_dependencies(unit_tests ${folder}_test)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC edgewise_ir GTest::gtest)
edgewise_use_shared_header(test_support test_header)

# The kernels against the interpreter. These tests need no compiler, so they also run on other processors.
file(GLOB kernel_sources CONFIGURE_DEPENDS runtime/*_kernels_test.cpp runtime/harness.cpp runtime/allocations.cpp)
add_library(kernel_checks OBJECT EXCLUDE_FROM_ALL ${kernel_sources})
target_link_libraries(kernel_checks PUBLIC test_support edgewise_runtime GTest::gtest_main)
edgewise_use_shared_header(kernel_checks test_header)

edgewise_test(base edgewise_base)
if(EDGEWISE_RUNTIME_ONLY)
  add_executable(kernel_test EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/src/targets/common/schedule.cpp")
  target_link_libraries(kernel_test PRIVATE kernel_checks)
  # An emulator is slow, so they go in parts that run side by side.
  foreach(part RANGE 5)
    add_test(NAME kernels_${part} COMMAND kernel_test --gtest_brief=1)
    set_tests_properties(kernels_${part} PROPERTIES ENVIRONMENT "GTEST_TOTAL_SHARDS=6;GTEST_SHARD_INDEX=${part}")
  endforeach()
  return()
endif()

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512/dpbusd.h)
if(SIMDE_INCLUDE_DIR AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_executable(emulated_vnni_test EXCLUDE_FROM_ALL emulated_vnni/avx512.cpp emulated_vnni/sets.cpp)
  target_include_directories(emulated_vnni_test SYSTEM PRIVATE "${SIMDE_INCLUDE_DIR}")
  target_compile_options(emulated_vnni_test PRIVATE -O1 -mavx2 -mfma -Wno-psabi)
  target_link_libraries(emulated_vnni_test PRIVATE kernel_checks edgewise_targets)
endif()

edgewise_test(tensor edgewise_tensor)
edgewise_test(data edgewise_data)
edgewise_test(ops test_support)
edgewise_test(ir test_support)
edgewise_test(onnx test_support edgewise_onnx)
edgewise_test(rewrite test_support edgewise_rewrite)
edgewise_test(quant test_support edgewise_targets edgewise_runtime)
edgewise_test(devices edgewise_devices)
edgewise_test(targets test_support edgewise_targets edgewise_runtime)
edgewise_test(engine test_support edgewise_targets)
edgewise_test(runtime kernel_checks edgewise_targets)
edgewise_test(driver test_support edgewise_driver)
edgewise_test(api edgewise::compiler)
set_source_files_properties(api/api_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS EDGEWISE_DEMO="${PROJECT_SOURCE_DIR}/examples/fashion_mnist")
set_source_files_properties(api/endurance_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS EDGEWISE_STORED_ENGINE="${PROJECT_SOURCE_DIR}/tests/stored/1/cpu.engine")
