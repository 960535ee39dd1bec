#pragma once

#include "cli/arguments.hpp"

namespace edgewise::cli {

/// Runs the command, writes its JSON files, and returns what to print. The lines and the keys that scripts look for in
/// trtexec's are spelled the same.
std::string report_trtexec(const TrtexecArguments& arguments, Listener& listener);

}  // namespace edgewise::cli
