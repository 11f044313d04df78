// Conversions between NumPy arrays and the public C++ types.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "loofit/common.hpp"

namespace loofit::bindings {

namespace py = pybind11;

// With NumPy's NPY_ARRAY_ALIGNED: an array that was unpickled from a network buffer may not be.
constexpr int kConverted = py::array::forcecast + 0x0100;

/// An array of any layout, which crosses without a copy when its dtype is already T.
template <class T>
using Strided = py::array_t<T, kConverted>;
template <class T>
using Contiguous = py::array_t<T, py::array::c_style + kConverted>;
using FoldArrays = std::vector<std::pair<Contiguous<Index>, Contiguous<Index>>>;

template <class T>
BasicMatrixView<T> as_matrix(const Strided<T>& array) {
  if (array.ndim() != 2) throw py::value_error("expected a two-dimensional array");
  constexpr auto kItem = static_cast<Index>(sizeof(T));
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / kItem,
          array.strides(1) / kItem};
}

template <class T>
Span<T> as_span(const Contiguous<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
Span<T> as_span(const std::optional<Contiguous<T>>& array) {
  return array ? as_span(*array) : Span<T>();
}

template <class T>
std::vector<T> as_vector(const Contiguous<T>& array) {
  return {array.data(), array.data() + array.size()};
}

inline std::vector<Fold> as_folds(const FoldArrays& arrays) {
  std::vector<Fold> folds;
  folds.reserve(arrays.size());
  for (const auto& [train, test] : arrays) folds.push_back({as_vector(train), as_vector(test)});
  return folds;
}

/// Hands `values` over to a C-ordered array, flat unless a shape is given.
template <class T>
py::array_t<T> to_array(std::vector<T> values, std::vector<Index> shape = {}) {
  if (shape.empty()) shape = {static_cast<Index>(values.size())};
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* p) { delete static_cast<std::vector<T>*>(p); });
  return py::array_t<T>(shape, owned.release()->data(), owner);
}

/// Returns `work(execution)`, run without the GIL. Ctrl-C stops it, and `progress`, unless None,
/// is called with (stage, done, total).
template <class Work>
auto run_native(int n_threads, const py::object& progress, const Work& work) {
  const Execution execution{n_threads, [&progress](const Progress& state) {
                              const py::gil_scoped_acquire gil;
                              if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                              if (!progress.is_none())
                                progress(state.stage, state.done, state.total);
                              return true;
                            }};
  const py::gil_scoped_release released;
  return work(execution);
}

void bind_linear(py::module_ module);
void bind_kernel(py::module_ module);

}  // namespace loofit::bindings
