# An object library, so that the fuzzer's sanitizers do not bring their own operator new.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL data_targets.cpp engine_sections.cpp engine_target.cpp memory_cap.cpp
                                                 model_targets.cpp targets.cpp)
target_compile_definitions(fuzz_targets PUBLIC EDGEWISE_STORED="${PROJECT_SOURCE_DIR}/tests/stored/1")
target_link_libraries(fuzz_targets PUBLIC edgewise_driver)
target_link_options(fuzz_targets INTERFACE -Wl,--wrap=calloc)

# Every build with tests has it, so that the linter sees it.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzzer.cpp mutations.cpp)
target_link_libraries(fuzz_entry PUBLIC edgewise_driver Protozero::Protozero)

if(EDGEWISE_FUZZ)
  target_compile_options(fuzz_entry PRIVATE -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_entry fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  find_package(GTest REQUIRED)
  add_executable(fuzz_test EXCLUDE_FROM_ALL replay_test.cpp)
  target_compile_options(fuzz_targets PRIVATE -O0)
  target_compile_options(fuzz_test PRIVATE -O0)
  target_compile_definitions(fuzz_test PRIVATE EDGEWISE_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
  target_link_libraries(fuzz_test PRIVATE fuzz_targets GTest::gtest_main)
  add_test(NAME fuzz COMMAND fuzz_test --gtest_brief=1)
  add_dependencies(unit_tests fuzz_test)
endif()
