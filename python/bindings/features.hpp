// X and y for the linear models, as views with the arrays that keep them alive.
#pragma once

#include "convert.hpp"
#include "loofit/elastic_net.hpp"

namespace loofit::bindings {

struct Features {
  /// Takes an array of any real type, or a SciPy matrix in CSR or CSC format.
  explicit Features(const py::object& x);

  template <class Array>
  Array keep(const py::object& values) {
    Array array(values);
    arrays.push_back(array);
    return array;
  }

  std::vector<py::object> arrays;
  FeatureView view;
};

struct Data {
  Data(const py::object& x, const py::object& y, const py::object& weights,
       const py::object& groups);

  Features features;
  LinearData view;
};

}  // namespace loofit::bindings
