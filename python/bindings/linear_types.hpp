// What the bindings of all linear models convert alike.
#pragma once

#include <array>

#include "features.hpp"
#include "state.hpp"

namespace loofit::bindings {

// Options arrive as the plain dictionaries of loofit._linear.options, which pickle.
ElasticNetOptions search_options(const py::dict& given);

py::dict to_python(ElasticNetPath&& path);
py::list to_python(std::vector<LooCurve> curves);

inline const char* name_of(Engine engine) {
  return std::array{"closed-form", "pivots", "dual", "refit", "many-fold"}.at(
      static_cast<std::size_t>(engine));
}

}  // namespace loofit::bindings
