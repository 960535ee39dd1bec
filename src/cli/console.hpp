#pragma once

#include <string>
#include <string_view>

#include "driver/listener.hpp"
#include "driver/stopwatch.hpp"

namespace edgewise::cli {

/// Spells control characters and invalid UTF-8 as `\xNN`. Names come from files, and must not steer the terminal.
std::string printable(std::string_view text);

/// To standard output. Fails when that cannot be written.
void print_result(std::string_view text);

/// To standard error, as "edgewise: KIND: message".
void print_message(std::string_view kind, std::string_view message);

/// Tells the user on standard error. Progress is one line that updates itself, and shows on a terminal only.
class Console final : public Listener {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override;

  void notice(std::string_view message) override;
  void progress(std::string_view stage, int64_t done, int64_t total) override;

 private:
  void clear_progress();

  bool is_terminal_;
  std::string shown_stage_;  // empty while the line is clear
  Stopwatch since_update_;
};

}  // namespace edgewise::cli
