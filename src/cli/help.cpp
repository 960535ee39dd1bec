#include "cli/help.hpp"

#include <fmt/core.h>

namespace edgewise::cli {
namespace {

constexpr size_t kLineWidth = 100;
constexpr size_t kFlagWidth = 28;

constexpr std::string_view kDataHelp =
    "DATA is a .npz keyed by input name, a .npy, a JPEG or PNG image, a folder of arrays or of images, an ONNX "
    "test_data_set_N folder, or the word random. Arrays that fit the inputs are one run; otherwise they are samples "
    "stacked along axis 0.";

/// Breaks at spaces. The first line continues one that is `indent` wide already.
std::string wrap(std::string_view text, size_t indent = 0) {
  const size_t room = kLineWidth - indent;
  std::string wrapped;
  while (text.size() > room) {
    const size_t space = text.rfind(' ', room);
    if (space == std::string_view::npos) break;
    wrapped += fmt::format("{}\n{:{}}", text.substr(0, space), "", indent);
    text.remove_prefix(space + 1);
  }
  return fmt::format("{}{}\n", wrapped, text);
}

std::string spelling_of(const Flag& flag) {
  return flag.value.empty() ? std::string(flag.name) : fmt::format("{} {}", flag.name, flag.value);
}

std::string flag_help(const Flag& flag) {
  const std::string spelling =
      flag.long_name.empty() ? spelling_of(flag) : fmt::format("{}, {} {}", flag.name, flag.long_name, flag.value);
  return fmt::format("  {:{}}{}", spelling, kFlagWidth - 2, wrap(flag.help, kFlagWidth));
}

}  // namespace

std::string program_help() {
  std::string text =
      "Edgewise compiles ONNX models to int8 engines, and runs them.\n\n"
      "Usage: edgewise COMMAND FILE [flags]\n\nCommands:\n";
  for (const CommandSpec& command : commands()) {
    text += fmt::format("  {:11}{}\n", command.name, command.summary);
  }
  return text +
         "\nExample:\n"
         "  edgewise compile model.onnx --calib photos/ --mean 0.5 --std 0.5 -o model.engine\n"
         "  edgewise run model.engine --input cat.jpg --top 5\n"
         "  edgewise bench model.engine --profile\n\n"
         "'edgewise COMMAND --help' lists a command's flags, and 'edgewise --version' prints the version.\n"
         "Exit status: 0 done, 1 check or compare found something, 2 wrong usage, 3 bad or unsupported\n"
         "input, 4 internal error.\n";
}

std::string command_help(const CommandSpec& command) {
  std::string usage = fmt::format("edgewise {}{}{}", command.name, command.file.empty() ? "" : " ", command.file);
  std::string groups;
  bool takes_data = false;
  for (const FlagGroup& group : command.groups) {
    groups += "\n" + wrap(fmt::format("{}:", group.title));
    for (const Flag& flag : group.flags) {
      groups += flag_help(flag);
      if (flag.count == Flag::Count::kRequired) usage += " " + spelling_of(flag);
      if (flag.value == "DATA") takes_data = true;
    }
  }
  if (!groups.empty()) usage += " [flags]";
  if (command.command == Command::kReduce) usage += " -- COMMAND...";
  std::string text = fmt::format("{}.\n{}\nUsage: {}\n{}", command.summary, wrap(command.details), usage, groups);
  if (takes_data) text += "\n" + wrap(kDataHelp);
  text += command.examples.size() == 1 ? "\nExample:\n" : "\nExamples:\n";
  for (const std::string_view example : command.examples) {
    text += fmt::format("  edgewise {}\n", example);
  }
  return text;
}

}  // namespace edgewise::cli
