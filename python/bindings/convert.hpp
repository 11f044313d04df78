// Conversions between NumPy arrays and the public C++ types.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "loofit/interval.hpp"
#include "run_native.hpp"

namespace loofit::bindings {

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

/// An option that Python has checked to be one of `names`, as the enumerator at its position.
template <class Enum>
Enum named(const py::handle& name, std::initializer_list<const char*> names) {
  const auto found = std::find(names.begin(), names.end(), name.cast<std::string>());
  if (found == names.end()) throw py::value_error("unknown option " + name.cast<std::string>());
  return static_cast<Enum>(found - names.begin());
}

inline py::tuple to_python(Interval bounds) {
  return py::make_tuple(to_array(std::move(bounds.lower)), to_array(std::move(bounds.upper)));
}

void bind_linear(py::module_ module);
void bind_glm(py::module_ module);
void bind_kernel(py::module_ module);

}  // namespace loofit::bindings
