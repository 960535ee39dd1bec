# A project of its own, against an installed Edgewise:  cmake -S examples -B build-examples
cmake_minimum_required(VERSION 3.22)
project(edgewise_examples LANGUAGES C CXX)

find_package(edgewise 0.1 REQUIRED)
find_package(Threads REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE edgewise::runtime)

add_executable(run_engine run_engine.cpp)
target_link_libraries(run_engine PRIVATE edgewise::runtime)

# A runtime-only build has no compiler.
if(TARGET edgewise::compiler)
  add_executable(compile_and_serve compile_and_serve.cpp)
  target_link_libraries(compile_and_serve PRIVATE edgewise::compiler Threads::Threads)
endif()
