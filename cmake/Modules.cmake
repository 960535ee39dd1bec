edgewise_shared_header(library_header)

# Makes the library edgewise_<folder> of every source file under src/<folder>, but for those after WITHOUT.
function(edgewise_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;WITHOUT")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
  foreach(source IN LISTS module_WITHOUT)
    list(REMOVE_ITEM sources "${PROJECT_SOURCE_DIR}/src/${folder}/${source}")
  endforeach()
  add_library(edgewise_${folder} STATIC ${sources})
  target_include_directories(edgewise_${folder} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(edgewise_${folder} PUBLIC ${module_USES})
  if(NOT folder STREQUAL "kernels")  # which have flags of their own
    edgewise_use_shared_header(edgewise_${folder} library_header)
  endif()
endfunction()

# Takes folders under src.
function(edgewise_optimize_for_size)
  if(EDGEWISE_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
  endif()
  foreach(folder IN LISTS ARGN)
    file(GLOB sources "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Os SKIP_PRECOMPILE_HEADERS ON)
  endforeach()
endfunction()
