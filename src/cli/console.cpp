#include "cli/console.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace edgewise::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";
constexpr double kSecondsBetweenUpdates = 0.1;
constexpr int64_t kBarWidth = 24;

bool is_harmless(char32_t code) {
  const bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_no_character = (code >= 0xd800 && code < 0xe000) || code > 0x10ffff;
  return !is_control && !reorders_text && !is_no_character;
}

/// The length of the first character, or 0 unless it is valid UTF-8 and harmless.
size_t harmless_prefix(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return is_harmless(lead) ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeastCodeByLength = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeastCodeByLength.at(length) && is_harmless(code) ? length : 0;
}

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

/// In colour on a terminal, unless NO_COLOR says otherwise.
std::string highlighted(std::string_view kind) {
  const char* refusal = std::getenv("NO_COLOR");
  if (!stderr_is_terminal() || (refusal != nullptr && *refusal != '\0')) return std::string(kind);
  constexpr std::string_view kBoldRed = "\x1b[1;31m";
  constexpr std::string_view kBoldCyan = "\x1b[1;36m";
  return fmt::format("{}{}\x1b[0m", kind == "error" ? kBoldRed : kBoldCyan, kind);
}

std::string progress_line(std::string_view stage, int64_t done, int64_t total) {
  if (total <= 0) return fmt::format("{}...", stage);
  const double fraction = std::clamp(static_cast<double>(done) / static_cast<double>(total), 0.0, 1.0);
  const std::string bar(static_cast<size_t>(fraction * kBarWidth), '#');
  return fmt::format("{} [{:{}}] {} of {}", stage, bar, kBarWidth, with_commas(done), with_commas(total));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = harmless_prefix(text);
    safe += length > 0 ? std::string(text.substr(0, length))
                       : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::generic_category().message(errno));
  }
}

void print_message(std::string_view kind, std::string_view message) {
  // A message may be a list. Its further lines are indented, so that none can pass for a message of its own.
  std::string text = fmt::format("edgewise: {}: ", highlighted(kind));
  for (size_t end = message.find('\n'); end != std::string_view::npos; end = message.find('\n')) {
    text += printable(message.substr(0, end)) + "\n";
    message.remove_prefix(end + 1);
    if (!message.starts_with(' ')) text += "  ";
  }
  write_to_stderr(text + printable(message) + "\n");
}

Console::Console() : is_terminal_(stderr_is_terminal()) {}

Console::~Console() { clear_progress(); }

void Console::notice(std::string_view message) {
  clear_progress();
  print_message("note", message);
}

void Console::progress(std::string_view stage, int64_t done, int64_t total) {
  if (!is_terminal_ || (stage == shown_stage_ && since_update_.seconds() < kSecondsBetweenUpdates)) return;
  shown_stage_ = stage;
  since_update_ = {};
  write_to_stderr(fmt::format("{}{}", kClearLine, progress_line(printable(stage), done, total)));
}

void Console::clear_progress() {
  if (!shown_stage_.empty()) write_to_stderr(kClearLine);
  shown_stage_.clear();
}

}  // namespace edgewise::cli
