// Runs native work without the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

#include "loofit/common.hpp"

namespace loofit::bindings {

namespace py = pybind11;

/// Runs `call`, which uses the C API alone and may wait for the GIL.
///
/// Once the interpreter is exiting, Python before 3.14 ends a thread that asks for the GIL by
/// unwinding its stack, which aborts the process at the first destructor or handler in the way.
/// Such a thread sleeps here instead until the process ends, as later Pythons make it do.
template <class Call>
void unless_exiting(const Call& call) {
  struct Trap {
    Trap() = default;
    Trap(const Trap&) = delete;
    Trap& operator=(const Trap&) = delete;
    ~Trap() {
      if (returned) return;
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool returned = false;
  } trap;
  call();
  trap.returned = true;
}

class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { take(); }

  /// Runs signal handlers, and then `progress` unless it is None. False if either raised.
  bool report(const py::object& progress, const Progress& state) {
    take();
    PyObject* result = nullptr;
    unless_exiting([&] {
      if (PyErr_CheckSignals() != 0 || progress.is_none()) return;
      result = PyObject_CallFunction(progress.ptr(), "snn", state.stage, state.done, state.total);
    });
    Py_XDECREF(result);
    const bool raised = PyErr_Occurred() != nullptr;
    thread_ = PyEval_SaveThread();
    return !raised;
  }

 private:
  // Not inlined into the destructor, where the compiler may drop the trap as it cannot throw.
  PYBIND11_NOINLINE void take() {
    unless_exiting([this] { PyEval_RestoreThread(thread_); });
  }

  PyThreadState* thread_;
};

/// Returns `work(execution)`. Ctrl-C stops it, and `progress`, unless None, is called with (stage,
/// done, total).
template <class Work>
auto run_native(int n_threads, const py::object& progress, const Work& work) {
  try {
    ReleasedGil gil;
    bool raised = false;
    return work(Execution{n_threads, [&](const Progress& state) {
                            raised = raised || !gil.report(progress, state);
                            return !raised;
                          }});
  } catch (...) {
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    throw;
  }
}

}  // namespace loofit::bindings
