edgewise_shared_header(library_header)

# Makes the library edgewise_<folder> of every source file under src/<folder>.
function(edgewise_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp")
  add_library(edgewise_${folder} STATIC ${sources})
  target_include_directories(edgewise_${folder} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(edgewise_${folder} PUBLIC ${module_USES})
  if(NOT folder STREQUAL "kernels")  # which have flags of their own
    edgewise_use_shared_header(edgewise_${folder} library_header)
  endif()
endfunction()
