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

/// The libraries give a report both as text and as JSON. The program needs only the one that --json chooses.
enum class Forms { kBoth, kChosen };

/// Does a command, and prints nothing. The program, the Python package and the compiler's library all come through
/// here, so an option means the same in each.
Result execute(const Arguments& arguments, Listener& outer, Forms forms = Forms::kBoth);

}  // namespace edgewise::cli
