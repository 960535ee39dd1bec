#include "cli/program.hpp"

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/execute.hpp"

namespace edgewise::cli {
namespace {

/// The progress line is gone by the time that it returns.
Result execute_on_console(const Arguments& arguments) {
  Console console;
  return execute(arguments, console, Forms::kChosen);
}

}  // namespace

int run_program(std::span<const std::string> words) {
  try {
    if (const std::optional<std::string> answer = answer_at_once(words)) {
      print_result(*answer);
      return 0;
    }
    const Arguments arguments = parse_arguments(words);
    const Result result = execute_on_console(arguments);
    print_result(arguments.json ? result.json : result.text);
    return result.status;
  } catch (...) {
    const Error error = current_error();
    print_message("error", error.what());
    return static_cast<int>(error.kind());
  }
}

}  // namespace edgewise::cli
