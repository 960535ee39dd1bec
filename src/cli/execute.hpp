#pragma once

#include <string>

#include "cli/arguments.hpp"
#include "driver/listener.hpp"

namespace edgewise::cli {

struct Result {
  std::string text;
  std::string json = {};  // empty for a command without --json
  int status = 0;
};

/// Does a command, and prints nothing. The program, the Python package and the compiler's library all come through
/// here, so an option means the same in each.
Result execute(const Arguments& arguments, Listener& outer);

}  // namespace edgewise::cli
