#include "convert.hpp"

PYBIND11_MODULE(_core, module) {
  module.def("instruction_set", &loofit::instruction_set,
             "The instruction set in use: 'baseline', 'avx2' or 'avx512'.");
  module.def("available_threads", &loofit::available_threads);
  loofit::bindings::bind_linear(module.def_submodule("linear"));
  loofit::bindings::bind_glm(module.def_submodule("glm"));
  loofit::bindings::bind_kernel(module.def_submodule("kernel"));
}
