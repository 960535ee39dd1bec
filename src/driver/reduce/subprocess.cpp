#include "driver/reduce/subprocess.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "driver/stopwatch.hpp"

namespace edgewise {
namespace {

volatile std::sig_atomic_t held_signal = 0;

/// Holds back the signals that would end this process, as they do not reach the command's own process group.
class HeldSignals {
 public:
  HeldSignals() {
    held_signal = 0;
    struct sigaction hold {};
    hold.sa_handler = [](int number) { held_signal = number; };
    for (size_t index = 0; index < kSignals.size(); ++index) {
      ::sigaction(kSignals[index], nullptr, &before_[index]);
      if (before_[index].sa_handler != SIG_IGN) ::sigaction(kSignals[index], &hold, nullptr);
    }
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  ~HeldSignals() {
    for (size_t index = 0; index < kSignals.size(); ++index) {
      ::sigaction(kSignals[index], &before_[index], nullptr);
    }
    if (held_signal != 0) std::raise(held_signal);
  }

 private:
  static constexpr std::array<int, 3> kSignals = {SIGINT, SIGTERM, SIGHUP};

  std::array<struct sigaction, kSignals.size()> before_{};
};

pid_t start(std::span<const std::string> words, const std::string& output, const std::string& errors) {
  std::vector<char*> arguments;
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);

  constexpr int kWriting = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), kWriting, S_IRUSR | S_IWUSR);
  ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors.c_str(), kWriting, S_IRUSR | S_IWUSR);
  // In a group of its own, so that a wrapper script is killed with all that it started.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, arguments.front(), &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    fail_usage("cannot run '{}': {}; give a program and its arguments as separate words, or use sh -c '...'",
               words.front(), std::generic_category().message(error));
  }
  return child;
}

Ending wait_for(pid_t child, std::optional<double> most_seconds) {
  constexpr std::chrono::milliseconds kBetweenLooks(2);
  const Stopwatch stopwatch;
  int status = 0;
  for (pid_t ended = 0; ended != child; ended = ::waitpid(child, &status, WNOHANG)) {
    if (ended < 0 && errno != EINTR) fail("cannot wait for the command: {}", std::generic_category().message(errno));
    if (held_signal != 0 || (most_seconds && stopwatch.seconds() > *most_seconds)) {
      ::kill(-child, SIGKILL);
      ::waitpid(child, &status, 0);
      return {Ending::Kind::kTimeout};
    }
    std::this_thread::sleep_for(kBetweenLooks);
  }
  if (WIFSIGNALED(status)) return {Ending::Kind::kSignal, WTERMSIG(status)};
  return {Ending::Kind::kExit, WEXITSTATUS(status)};
}

/// Removes the file too, so that what a killed command left running cannot write into the next one's.
std::string take_text(const std::string& path) {
  std::string text(map_file(path).text());
  ::unlink(path.c_str());
  return text;
}

}  // namespace

CommandResult run_command(std::span<const std::string> words, std::optional<double> most_seconds,
                          const ScratchFolder& scratch) {
  const std::string output = scratch.path_of("output.txt");
  const std::string errors = scratch.path_of("errors.txt");
  const Stopwatch stopwatch;
  const HeldSignals signals;
  const Ending ending = wait_for(start(words, output, errors), most_seconds);
  if (held_signal != 0) {
    scratch.remove();  // it holds a copy of a model that may be private, and the signal will skip its destructor
    fail_usage("it was stopped by a signal");
  }
  return {ending, take_text(errors), take_text(output), stopwatch.seconds()};
}

}  // namespace edgewise
