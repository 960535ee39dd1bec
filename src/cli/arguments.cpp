#include "cli/arguments.hpp"

// CLI11 is slow to compile, so it is included here only, and only the part that splits words among flags.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/help.hpp"
#include "cli/trtexec_command.hpp"

namespace edgewise::cli {
namespace {

const CommandSpec& find_command(std::string_view name) {
  std::vector<std::string> names;
  for (const CommandSpec& command : commands()) {
    if (command.name == name) return command;
    names.emplace_back(command.name);
  }
  if (name.empty()) fail_usage("give a command, one of {}; see 'edgewise --help'", join(names));
  fail_usage("'{}' is no command; start with one of {}, or see 'edgewise --help'", name, join(names));
}

bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h"; }

/// Sorts one command's words among its flags, and then stores their values.
class CommandParser {
 public:
  explicit CommandParser(const CommandSpec& command) : command_(command) {
    app_.set_help_flag();
    app_.allow_extras();
    for (const FlagGroup& group : command.groups) {
      for (const Flag& flag : group.flags) {
        add(flag);
      }
    }
  }

  Arguments parse(std::vector<std::string> words) {
    Arguments arguments;
    arguments.command = command_.command;
    if (command_.command == Command::kReduce) arguments.reducing.command = take_command(words);
    if (command_.command == Command::kTrtexec) arguments.trtexec.idle_flags = take_idle_flags(words);
    try {
      std::vector<std::string> last_first(words.rbegin(), words.rend());
      app_.parse(last_first);
    } catch (const CLI::ArgumentMismatch&) {
      // A flag takes whatever word follows it, so only the last can go without.
      refuse(fmt::format("{} lacks its value", words.back()));
    } catch (const CLI::ParseError& error) {
      refuse(error.what());
    }
    for (const auto& [flag, option] : options_) {
      store(*flag, option->results(), arguments);
    }
    const std::vector<std::string> files = unclaimed_files();
    if (!files.empty()) arguments.file = files.front();
    if (files.size() > 1) arguments.second_file = files.back();
    for (const auto& [flag, option] : options_) {
      if (flag->count != Flag::Count::kRequired || option->count() > 0) continue;
      refuse(fmt::format("{} needs {} {}", command_.name, flag->name, flag->value));
    }
    check_combination(arguments);
    return arguments;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail_usage("{}; see 'edgewise {} --help'", reason, command_.name);
  }

  std::vector<std::string> take_command(std::vector<std::string>& words) const {
    const auto dashes = std::ranges::find(words, "--");
    if (words.end() - dashes < 2) refuse(fmt::format("{} needs the command that fails, after --", command_.name));
    std::vector<std::string> command(dashes + 1, words.end());
    words.erase(dashes, words.end());
    return command;
  }

  void add(const Flag& flag) {
    const std::string names = fmt::format("{}{}{}", flag.name, flag.long_name.empty() ? "" : ",", flag.long_name);
    CLI::Option* option = flag.value.empty() ? app_.add_flag(names) : app_.add_option(names);
    if (flag.count == Flag::Count::kList) option->expected(1, -1)->allow_extra_args();
    options_.emplace_back(&flag, option->take_all());
  }

  void store(const Flag& flag, const std::vector<std::string>& values, Arguments& arguments) const {
    if (values.size() > 1 && flag.count != Flag::Count::kRepeatable && flag.count != Flag::Count::kList) {
      refuse(fmt::format("{} is given {} times, and may be given once", flag.name, values.size()));
    }
    for (const std::string& value : values) {
      const bool is_switch = flag.value.empty();
      // CLI11 gives a bare switch the value "true".
      if (is_switch && value != "true") refuse(fmt::format("{} takes no value", flag.name));
      if (value.empty() || value.starts_with("--")) refuse(fmt::format("{} lacks its value", flag.name));
      try {
        flag.store(value, arguments);
      } catch (const Error& error) {
        throw error.within(is_switch ? std::string(flag.name) : fmt::format("{} {}", flag.name, value));
      }
    }
  }

  /// What no flag has claimed must be the command's files. After "--", a name may start with a dash.
  std::vector<std::string> unclaimed_files() const {
    std::vector<std::string> files;
    bool flags_ended = false;
    for (const std::string& word : app_.remaining()) {
      if (!flags_ended && word == "--") {
        flags_ended = true;
      } else if (!flags_ended && word.starts_with('-')) {
        refuse(fmt::format("{} has no flag {}", command_.name, word));
      } else {
        files.push_back(word);
      }
    }
    if (command_.file.empty()) {
      if (!files.empty()) refuse(fmt::format("'{}' is one word too many: {} takes no file", files[0], command_.name));
      return files;
    }
    if (command_.takes_two_files) {
      if (files.size() != 2) refuse(fmt::format("{} needs two files, and is given {}", command_.name, files.size()));
      return files;
    }
    const std::string_view noun = command_.command == Command::kCompletion ? "shell" : "file";
    if (files.empty()) refuse(fmt::format("{} needs a {}: {}", command_.name, noun, command_.file));
    if (files.size() > 1) {
      refuse(fmt::format("'{}' is one word too many: {} takes one {}, '{}', and each flag at most one value", files[1],
                         command_.name, noun, files[0]));
    }
    return files;
  }

  const CommandSpec& command_;
  CLI::App app_;
  std::vector<std::pair<const Flag*, const CLI::Option*>> options_;
};

}  // namespace

std::optional<std::string> answer_at_once(std::span<const std::string> words) {
  if (words.empty()) return std::nullopt;
  if (words[0] == "--version") return "edgewise " EDGEWISE_VERSION "\n";
  if (asks_for_help(words[0]) || words[0] == "help") {
    return words.size() == 1 ? program_help() : command_help(find_command(words[1]));
  }
  const auto end_of_flags = std::ranges::find(words, "--");
  if (std::any_of(words.begin(), end_of_flags, asks_for_help)) return command_help(find_command(words[0]));
  return std::nullopt;
}

Arguments parse_arguments(std::span<const std::string> words) {
  const CommandSpec& command = find_command(words.empty() ? "" : words[0]);
  return CommandParser(command).parse({words.begin() + 1, words.end()});
}

}  // namespace edgewise::cli
