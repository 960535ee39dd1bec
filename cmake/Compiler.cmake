# All that a board does without: the compiler, its libraries and the command line.
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

# Debian's CMake package for libzip also demands its command-line tools.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

edgewise_module(onnx USES edgewise_ir Protozero::Protozero)
edgewise_module(data USES edgewise_tensor PkgConfig::libzip JPEG::JPEG PNG::PNG)
edgewise_module(rewrite USES edgewise_ir)
edgewise_module(quant USES edgewise_rewrite nlohmann_json::nlohmann_json)
edgewise_module(targets USES edgewise_quant edgewise_engine edgewise_devices)
edgewise_module(driver USES edgewise_targets edgewise_runtime edgewise_onnx edgewise_data)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(edgewise ${cli_sources})
target_link_libraries(edgewise PRIVATE edgewise_driver CLI11::CLI11)
target_compile_definitions(edgewise PRIVATE EDGEWISE_VERSION="${PROJECT_VERSION}")
# It only parses flags and prints. Optimising its header-only libraries would add most of a minute to the build.
target_compile_options(edgewise PRIVATE -O0)
