#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/reduce/subprocess.hpp"

namespace edgewise {

/// The way in which a command fails: how it ends, and what it says, but for names and numbers.
class Failure {
 public:
  /// `names` are those of the model and its path, in any version of it. With `text`, only that needs to be printed.
  Failure(const CommandResult& first, std::set<std::string> names, std::optional<std::string> text);

  bool recurs_in(const CommandResult& result) const;

  /// "exits with status 3 and says ...".
  std::string describe() const;

 private:
  /// The words of a line that do not change from one version of the model to the next.
  std::vector<std::string> gist(std::string_view line) const;
  size_t length_of_name(std::string_view text) const;

  Ending ending_;
  std::set<std::string, std::less<>> names_;
  size_t longest_name_ = 0;
  std::optional<std::string> text_;
  std::vector<std::string> lines_;
};

}  // namespace edgewise
