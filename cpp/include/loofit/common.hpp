// Views of the caller's data, and control over how a call runs.
//
// A view owns nothing and is only read. Bad input throws std::invalid_argument, whose message
// names the argument and the cause.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <vector>

namespace loofit {

using Index = std::ptrdiff_t;

/// Contiguous values. An empty span stands for an optional argument that was not given.
template <class T>
struct Span {
  const T* data = nullptr;
  Index size = 0;

  Span() = default;
  Span(const T* first, Index count) : data(first), size(count) {}
  Span(const std::vector<T>& values)
      : data(values.data()), size(static_cast<Index>(values.size())) {}
  /// A temporary would be gone before the span is read. Give it a name.
  Span(const std::vector<T>&&) = delete;

  [[nodiscard]] bool empty() const { return size == 0; }
  const T& operator[](Index i) const { return data[i]; }
  [[nodiscard]] const T* begin() const { return data; }
  [[nodiscard]] const T* end() const { return data + size; }
};

/// A dense matrix in any layout. Strides count elements, not bytes.
template <class T>
struct BasicMatrixView {
  const T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  static BasicMatrixView row_major(const T* data, Index rows, Index cols) {
    return {data, rows, cols, cols, 1};
  }
  static BasicMatrixView column_major(const T* data, Index rows, Index cols) {
    return {data, rows, cols, 1, rows};
  }
  static BasicMatrixView column(Span<T> values) {
    return column_major(values.data, values.size, 1);
  }
  const T& operator()(Index row, Index col) const {
    return data[row * row_stride + col * col_stride];
  }
};

using MatrixView = BasicMatrixView<double>;
using VectorView = Span<double>;

/// One split of a cross-validation, as row numbers.
struct Fold {
  std::vector<Index> train;
  std::vector<Index> test;
};

struct Progress {
  const char* stage = "";
  Index done = 0;
  Index total = 0;  ///< 0 when it is not known in advance.
};

struct Execution {
  /// 0: the processors available to this process, capped by OMP_NUM_THREADS. Results do not
  /// depend on it, and no thread outlives the call.
  int n_threads = 0;
  /// Called on the calling thread, about twenty times a second. Returning false ends the call
  /// with Interrupted; an exception that it throws passes through.
  std::function<bool(const Progress&)> on_progress;
};

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted by the progress callback") {}
};

/// A solver could not reach an answer that it can vouch for, although the input is valid.
class SolverError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The number of threads that `n_threads = 0` stands for.
int available_threads();

/// The instruction set in use: "baseline", "avx2" or "avx512". The environment variable
/// LOOFIT_INSTRUCTION_SET, read once, caps it.
const char* instruction_set();

}  // namespace loofit
