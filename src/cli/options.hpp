#pragma once

#include "cli/arguments.hpp"
#include "driver/convert.hpp"
#include "driver/runner.hpp"
#include "driver/vendor/options.hpp"

// The driver's options, from the flags.

namespace edgewise::cli {

CompilePaths compile_paths(const Arguments& arguments);
std::optional<Preprocessing> preprocessing_of(const Arguments& arguments);
Clipping clipping_of(const Arguments& arguments);
CompileOptions compile_options(const Arguments& arguments);
ExportOptions export_options(const Arguments& arguments);
RunnerOptions runner_options(const Arguments& arguments);

}  // namespace edgewise::cli
