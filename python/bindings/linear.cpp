#include "convert.hpp"

void loofit::bindings::bind_linear(py::module_) {}
