#include "bridge.hpp"

#include <pthread.h>
#include <unistd.h>

#include "base/error.hpp"

namespace edgewise::python {
namespace {

int forks = 0;
unsigned long main_thread = 0;

/// Only the main thread handles signals, so no other need wait for the GIL.
constexpr auto kCheckSignals = [] {
  if (PyThread_get_thread_ident() != main_thread) return;
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
};

void note_fork() {
  ++forks;
  main_thread = PyThread_get_thread_ident();
}

void raise_typed(const Error& error) {
  const char* name = error.kind() == ErrorKind::kUsage      ? "UsageError"
                     : error.kind() == ErrorKind::kBadInput ? "InputError"
                                                            : "InternalError";
  const nb::object type = nb::module_::import_("edgewise.errors").attr(name);
  PyErr_SetObject(type.ptr(), to_text(error.what()).ptr());
}

}  // namespace

void start_bridge() {
  main_thread = nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  ::pthread_atfork(nullptr, nullptr, note_fork);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      raise_typed(current_error());
    }
  });
}

int count_forks() { return forks; }

Working::Working() : state_(PyEval_SaveThread()), interrupts_(kCheckSignals) {}

Working::~Working() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Python is exiting, and ends its daemon threads by unwinding them, which would abort from a destructor.
    while (true) {
      ::pause();
    }
  }
}

void PythonListener::notice(std::string_view message) {
  const nb::gil_scoped_acquire acquire;
  notice_(to_text(message));
}

nb::object to_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

}  // namespace edgewise::python
