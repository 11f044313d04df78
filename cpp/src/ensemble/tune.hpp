#pragma once
#include <cstdlib>
#define TUNE(name, v)                                                               \
  ([] {                                                                             \
    static const double x = std::getenv(name) ? std::atof(std::getenv(name)) : (v); \
    return x;                                                                       \
  }())
