#pragma once

#include <optional>
#include <span>
#include <string>

#include "driver/scratch_folder.hpp"

namespace edgewise {

/// How a command ended.
struct Ending {
  enum class Kind { kExit, kSignal, kTimeout };

  Kind kind = Kind::kExit;
  int code = 0;  // the status or the signal

  bool operator==(const Ending&) const = default;
};

struct CommandResult {
  Ending ending;
  std::string errors;
  std::string output;
  double seconds = 0;
};

/// Runs a program without a shell and without input, and kills it after `most_seconds`.
CommandResult run_command(std::span<const std::string> words, std::optional<double> most_seconds,
                          const ScratchFolder& scratch);

}  // namespace edgewise
