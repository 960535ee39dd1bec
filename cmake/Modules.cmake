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

# Makes shared_<name>, which users know as edgewise::<name>. It shows only the functions of the public headers.
function(edgewise_shared_library name file_name source)
  set(exports "${PROJECT_SOURCE_DIR}/src/api/exports.map")
  add_library(shared_${name} SHARED ${source})
  add_library(edgewise::${name} ALIAS shared_${name})
  target_include_directories(shared_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                                   "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_compile_features(shared_${name} INTERFACE cxx_std_17)
  target_link_options(shared_${name} PRIVATE "-Wl,--version-script=${exports}")
  set_target_properties(shared_${name} PROPERTIES
                        OUTPUT_NAME ${file_name} EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0
                        LINK_DEPENDS "${exports}" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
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
