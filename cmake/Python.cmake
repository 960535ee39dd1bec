# The Python package. Outside a wheel it is laid out in the build folder's python/, for the tests.
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The Python package needs nanobind. Run:\n  ${Python_EXECUTABLE} -m pip install nanobind")
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS python/native/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE ${native_sources})
target_link_libraries(_core PRIVATE edgewise_cli)
target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -w)
  set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION edgewise COMPONENT python)
  return()
endif()

set(package "${PROJECT_BINARY_DIR}/python/edgewise")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/python/edgewise" python/edgewise/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python/edgewise/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
