#pragma once

#include <string>

#include "cli/flags.hpp"

namespace edgewise::cli {

std::string program_help();
std::string command_help(const CommandSpec& command);

}  // namespace edgewise::cli
