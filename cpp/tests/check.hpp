// Assertions for the C++ tests, which need nothing installed. A failure ends the test program.
#pragma once

#include <cstdlib>
#include <iostream>
#include <string>

namespace loofit::testing {

inline void check(bool holds, const char* claim, const char* file, int line) {
  if (holds) return;
  std::cerr << file << ':' << line << ": failed: " << claim << '\n';
  std::exit(EXIT_FAILURE);
}

/// Whether `call` throws an `Error` whose message contains `words`.
template <class Error, class Call>
bool throws(const std::string& words, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

/// Runs the given tests and returns the program's exit status.
template <class... Tests>
int run(Tests... tests) noexcept {
  try {
    (tests(), ...);
  } catch (const std::exception& error) {
    std::cerr << "unexpected exception: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace loofit::testing

#define CHECK(...) ::loofit::testing::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
