#pragma once

#include "cli/flags.hpp"

namespace edgewise::cli {

CommandSpec check_command();
CommandSpec export_command();
CommandSpec targets_command();

}  // namespace edgewise::cli
