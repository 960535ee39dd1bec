#pragma once

#include <span>
#include <string>

namespace edgewise::cli {

/// The `edgewise` program, given the words after its name. Returns its exit status.
int run_program(std::span<const std::string> words);

}  // namespace edgewise::cli
