#include "cli/completion.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"
#include "driver/vendor/target_list.hpp"
#include "quant/range_selection.hpp"

namespace edgewise::cli {
namespace {

/// The words that a flag takes, with spaces between. Empty where a file's name is the best guess.
std::string choices_of(const Flag& flag) {
  std::vector<std::string> choices;
  if (flag.name == "--ranges") choices.assign(kRangeMethodNames.begin(), kRangeMethodNames.end());
  if (flag.name == "--resize") choices.assign(kResizeModeNames.begin(), kResizeModeNames.end());
  if (flag.name == "--target") {
    for (const TargetSummary& target : list_targets(std::nullopt, {}).targets) {
      choices.push_back(target.name);
      choices.insert(choices.end(), target.aliases.begin(), target.aliases.end());
    }
  }
  return join(choices, " ");
}

std::vector<Flag> flags_of(const CommandSpec& command) {
  std::vector<Flag> flags;
  for (const FlagGroup& group : command.groups) {
    flags.insert(flags.end(), group.flags.begin(), group.flags.end());
  }
  return flags;
}

std::string bash_script() {
  std::vector<std::string> names;
  std::string flags_by_command;
  std::map<std::string_view, std::string> choices = {{"completion", "bash zsh fish"}};
  for (const CommandSpec& command : commands()) {
    names.emplace_back(command.name);
    std::string flags = "--help";
    for (const Flag& flag : flags_of(command)) {
      flags += fmt::format(" {}", flag.long_name.empty() ? flag.name : flag.long_name);
      if (const std::string words = choices_of(flag); !words.empty()) choices[flag.name] = words;
    }
    flags_by_command += fmt::format("      {}) words='{}' ;;\n", command.name, flags);
  }
  std::string choices_by_flag;
  for (const auto& [flag, words] : choices) {
    choices_by_flag += fmt::format("      {}) words='{}' ;;\n", flag, words);
  }
  return fmt::format(R"(_edgewise() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _edgewise edgewise
)",
                     join(names, " "), flags_by_command, choices_by_flag);
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + "'";
}

std::string fish_script() {
  std::string script = "complete -c edgewise -n '__fish_seen_subcommand_from completion' -f -a 'bash zsh fish'\n";
  for (const CommandSpec& command : commands()) {
    script += fmt::format("complete -c edgewise -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                          fish_quoted(command.summary));
    for (const Flag& flag : flags_of(command)) {
      const std::string_view name = flag.long_name.empty() ? flag.name : flag.long_name;
      script +=
          fmt::format("complete -c edgewise -n '__fish_seen_subcommand_from {}' -l {}", command.name, name.substr(2));
      if (!flag.long_name.empty()) script += fmt::format(" -s {}", flag.name.substr(1));
      if (!flag.value.empty()) script += " -r";
      if (const std::string words = choices_of(flag); !words.empty()) script += fmt::format(" -a '{}'", words);
      script += fmt::format(" -d {}\n", fish_quoted(flag.help));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(std::string_view shell) {
  if (shell == "bash") return bash_script();
  if (shell == "fish") return fish_script();
  if (shell != "zsh") fail_usage("there is no completion for '{}'; give bash, zsh or fish", shell);
  return "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\nautoload -Uz bashcompinit && "
         "bashcompinit\n" +
         bash_script();
}

}  // namespace edgewise::cli
