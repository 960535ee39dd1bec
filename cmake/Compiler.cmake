# All that a board does without: the compiler, its libraries and the command line.
edgewise_module(onnx USES edgewise_ir Protozero::Protozero)
edgewise_module(data USES edgewise_onnx PkgConfig::libzip JPEG::JPEG PNG::PNG)
edgewise_module(rewrite USES edgewise_ir)
edgewise_module(quant USES edgewise_rewrite nlohmann_json::nlohmann_json)
edgewise_module(targets USES edgewise_quant edgewise_engine edgewise_devices)
edgewise_module(driver USES edgewise_targets edgewise_runtime edgewise_onnx edgewise_data)

include(Page)
edgewise_embed_page("${PROJECT_BINARY_DIR}/page_template.cpp")
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/(main|library)\\.cpp$")
add_library(edgewise_cli STATIC ${cli_sources} "${PROJECT_BINARY_DIR}/page_template.cpp")
target_link_libraries(edgewise_cli PUBLIC edgewise_driver PRIVATE CLI11::CLI11)
target_compile_definitions(edgewise_cli PUBLIC EDGEWISE_VERSION="${PROJECT_VERSION}")
# It only parses flags and prints. Optimising its header-only libraries would add most of a minute to the build.
target_compile_options(edgewise_cli PRIVATE -O0)

add_executable(edgewise src/cli/main.cpp)
target_link_libraries(edgewise PRIVATE edgewise_cli)

edgewise_shared_library(compiler edgewise_compiler src/cli/library.cpp)
target_link_libraries(shared_compiler PRIVATE edgewise_cli INTERFACE shared_runtime)

if(EDGEWISE_PYTHON)
  include(Python)
endif()
