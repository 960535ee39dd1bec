#pragma once

#include <string>
#include <string_view>

namespace edgewise::cli {

/// For "bash", "zsh" or "fish". It is made from the table of commands, so it never falls behind.
std::string completion_script(std::string_view shell);

}  // namespace edgewise::cli
