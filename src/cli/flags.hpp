#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"

// Every command and flag, as data: what the parser accepts and what the help says come from the same place.

namespace edgewise::cli {

struct Flag {
  /// A list is repeatable, and takes all the words up to the next flag.
  enum class Count { kOptional, kRequired, kRepeatable, kList };

  std::string_view name;
  std::string_view value;  // such as "FILE"; empty for a switch
  std::string_view help;

  /// Fails on a bad value, with a message that is to follow the flag and the value.
  void (*store)(const std::string& value, Arguments& arguments);

  Count count = Count::kOptional;
  std::string_view long_name = {};  // of a one-letter flag
};

struct FlagGroup {
  std::string_view title;
  std::vector<Flag> flags;
};

struct CommandSpec {
  Command command;
  std::string_view name;
  std::string_view file;  // "MODEL" or "MODEL|ENGINE"; empty for a command that takes none
  std::string_view summary;
  std::string_view details;
  std::vector<FlagGroup> groups;
  std::vector<std::string_view> examples;
  bool takes_two_files = false;
};

std::span<const CommandSpec> commands();

/// Fails on flags that contradict each other, or that mean nothing without another.
void check_combination(const Arguments& arguments);

}  // namespace edgewise::cli
