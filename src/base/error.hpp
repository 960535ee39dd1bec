#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace edgewise {

/// Whose fault an error is. The values are the command line's exit statuses.
enum class ErrorKind { kUsage = 2, kBadInput = 3, kInternal = 4 };

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string message) : kind_(kind), message_(std::move(message)) {}

  ErrorKind kind() const { return kind_; }
  const char* what() const noexcept override { return message_.c_str(); }

  /// The same error, told as "place: message". Each layer adds the place that it knows: a node, an input, a file.
  Error within(std::string_view place) const;

 private:
  ErrorKind kind_;
  std::string message_;
};

/// The exception that is being handled, of whatever type, for a place that none may leave.
Error current_error();

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

/// Rejects a model, file or tensor that is wrong or unsupported.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(ErrorKind::kBadInput, format, fmt::make_format_args(args...));
}

/// Rejects a flag or an argument.
template <class... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(ErrorKind::kUsage, format, fmt::make_format_args(args...));
}

/// Reports a broken invariant: a bug in Edgewise.
template <class... Args>
[[noreturn]] void fail_internal(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(ErrorKind::kInternal, format, fmt::make_format_args(args...));
}

}  // namespace edgewise
