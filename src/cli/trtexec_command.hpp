#pragma once

#include "cli/flags.hpp"

namespace edgewise::cli {

CommandSpec trtexec_command();

/// Removes the flags of trtexec that mean nothing on a processor, and returns their names.
std::vector<std::string> take_idle_flags(std::vector<std::string>& words);

void check_trtexec_flags(const TrtexecArguments& arguments);

}  // namespace edgewise::cli
