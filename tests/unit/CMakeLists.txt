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

edgewise_test(base edgewise_base)
edgewise_test(tensor edgewise_tensor)
edgewise_test(data edgewise_data)
edgewise_test(ops test_support)
edgewise_test(ir test_support)
edgewise_test(onnx test_support edgewise_onnx)
edgewise_test(rewrite test_support edgewise_rewrite)
edgewise_test(quant test_support edgewise_targets edgewise_runtime)
edgewise_test(engine test_support edgewise_targets)
edgewise_test(runtime test_support edgewise_targets edgewise_runtime)
edgewise_test(driver test_support edgewise_driver)
