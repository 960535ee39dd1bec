#pragma once

#include <string>
#include <string_view>

#include <nanobind/nanobind.h>

#include "base/interrupt.hpp"
#include "driver/listener.hpp"

// What any call from Python into Edgewise needs.

namespace edgewise::python {

namespace nb = nanobind;

/// Once, from the main thread's import.
void start_bridge();

/// How often this process and those before it have been the child of a fork.
int count_forks();

/// While it lives, other Python threads run, and Ctrl-C raises KeyboardInterrupt out of this one's work.
class Working {
 public:
  Working();
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working();

 private:
  PyThreadState* state_;
  InterruptScope interrupts_;
};

/// Passes notices to a Python function.
class PythonListener final : public Listener {
 public:
  explicit PythonListener(nb::handle notice) : notice_(notice) {}

  void notice(std::string_view message) override;
  void progress(std::string_view /*stage*/, int64_t /*done*/, int64_t /*total*/) override { allow_interrupt(); }

 private:
  nb::handle notice_;
};

/// Bytes that are no UTF-8, as a name from a file may have, are spelled out.
nb::object to_text(std::string_view text);

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

}  // namespace edgewise::python
