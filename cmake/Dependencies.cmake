# Finds every library first, so that one message can name all that are missing.
set(missing_packages "")

macro(edgewise_need found debian_package)
  if(NOT ${found})
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

if(EDGEWISE_DEBIAN_ARCHITECTURE)
  set(for_board ":${EDGEWISE_DEBIAN_ARCHITECTURE}")
endif()

find_package(Threads REQUIRED)
find_package(fmt QUIET)
find_package(ZLIB QUIET)
find_package(Protozero QUIET)
edgewise_need(fmt_FOUND libfmt-dev${for_board})
edgewise_need(ZLIB_FOUND zlib1g-dev${for_board})
edgewise_need(Protozero_FOUND libprotozero-dev)

if(NOT EDGEWISE_RUNTIME_ONLY)
  find_package(JPEG QUIET)
  find_package(PNG QUIET)
  find_package(nlohmann_json QUIET)
  find_package(CLI11 QUIET)
  # Debian's CMake package for libzip also demands its command-line tools.
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip)
  endif()
  edgewise_need(JPEG_FOUND libjpeg-dev)
  edgewise_need(PNG_FOUND libpng-dev)
  edgewise_need(nlohmann_json_FOUND nlohmann-json3-dev)
  edgewise_need(CLI11_FOUND libcli11-dev)
  edgewise_need(PkgConfig_FOUND pkg-config)
  edgewise_need(libzip_FOUND libzip-dev)
endif()

if(EDGEWISE_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  edgewise_need(Python_FOUND python3-dev)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  # CMake leaves an indented line unbroken, so it can be copied.
  message(FATAL_ERROR "Edgewise needs system packages that are missing. On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing_packages}")
endif()
