#include "convert.hpp"

void loofit::bindings::bind_kernel(py::module_) {}
