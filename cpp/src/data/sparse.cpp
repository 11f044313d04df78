#include "data/sparse.hpp"

#include <cmath>
#include <type_traits>

#include "support/validation.hpp"

namespace loofit {
namespace {

constexpr Index kEntriesPerCheckpoint = 262'144;

/// Calls visit(line) for every line, with a checkpoint every so many entries or lines.
template <class Offsets, class Visit>
void for_lines(const Offsets& offsets, Index lines, Workers& workers, const Visit& visit) {
  for (Index line = 0, next = 0; line < lines; ++line) {
    if (offsets[line] + line >= next) {
      workers.checkpoint();
      next = offsets[line] + line + kEntriesPerCheckpoint;
    }
    visit(line);
  }
}

}  // namespace

template <class Id>
bool require_valid(const char* name, const BasicSparseView<Id>& view, Workers& workers) {
  const Index lines = view.by_rows ? view.rows : view.cols;
  const Index extent = view.by_rows ? view.cols : view.rows;
  require(lines >= 0 && view.offsets.size == lines + 1 && view.offsets[0] == 0 &&
              std::is_sorted(view.offsets.begin(), view.offsets.end()) &&
              view.offsets[lines] <= std::min(view.indices.size, view.values.size),
          name, " is a malformed sparse matrix: its offsets do not match its entries");
  bool canonical = true;
  for_lines(view.offsets, lines, workers, [&](Index line) {
    for (Index at = view.offsets[line], before = -1; at < view.offsets[line + 1]; ++at) {
      const Index index = view.indices[at];
      const double value = view.values[at];
      if (index < 0 || index >= extent) {
        reject(name, " is a malformed sparse matrix: index ", index, " is out of range");
      }
      if (!(std::abs(value) <= kLargestValue)) {
        require_finite(name, value, view.by_rows ? line : index, view.by_rows ? index : line);
      }
      canonical = canonical && index > before && value != 0;
      before = index;
    }
  });
  return canonical;
}

template <class Id>
Compressed::Compressed(const char* name, const BasicSparseView<Id>& view, Workers& workers)
    : offsets_(view.offsets.begin(), view.offsets.end()), values_(view.values.data) {
  const bool canonical = require_valid(name, view, workers);
  if constexpr (std::is_same_v<Id, std::int32_t>) {
    indices_ = view.indices.data;
  } else {
    own_indices_.reset(new std::int32_t[entries()]);
    indices_ = own_indices_.get();
    for_lines(offsets_, lines(), workers, [&](Index line) {
      for (Index at = offsets_[line]; at < offsets_[line + 1]; ++at) {
        own_indices_[at] = static_cast<std::int32_t>(view.indices[at]);
      }
    });
  }
  if (canonical) return;
  Compressed sorted = transposed(view.by_rows ? view.cols : view.rows, workers);
  sorted.sum_repeats_and_drop_zeros(workers);
  *this = sorted.transposed(lines(), workers);
}

Compressed Compressed::transposed(Index lines, Workers& workers) const {
  Compressed out;
  out.offsets_.assign(lines + 1, 0);
  out.own_indices_.reset(new std::int32_t[entries()]);
  out.own_values_.reset(new double[entries()]);
  out.indices_ = out.own_indices_.get();
  out.values_ = out.own_values_.get();
  for_lines(offsets_, this->lines(), workers, [&](Index line) {
    for (Index at = offsets_[line]; at < offsets_[line + 1]; ++at) ++out.offsets_[indices_[at] + 1];
  });
  std::partial_sum(out.offsets_.begin(), out.offsets_.end(), out.offsets_.begin());
  // The first few lines would otherwise touch every page at once, with no checkpoint among them.
  for_lines(out.offsets_, lines, workers, [&](Index line) {
    const Index at = out.offsets_[line];
    if (at < entries()) out.own_values_[at] = out.own_indices_[at] = 0;
  });
  Ids next = out.offsets_;
  for_lines(offsets_, this->lines(), workers, [&](Index line) {
    for (Index at = offsets_[line]; at < offsets_[line + 1]; ++at) {
      const Index to = next[indices_[at]]++;
      out.own_indices_[to] = static_cast<std::int32_t>(line);
      out.own_values_[to] = values_[at];
    }
  });
  return out;
}

double Compressed::typical_size() const {
  double squares = 0;
  for (Index i = 0; i < lines(); ++i) squares += flops(line(i).size, line(i).size, 1);
  return std::sqrt(squares / static_cast<double>(std::max<Index>(lines(), 1)));
}

void Compressed::sum_repeats_and_drop_zeros(Workers& workers) {
  const Ids before = offsets_;
  Index kept = 0;
  for_lines(before, lines(), workers, [&](Index line) {
    for (Index at = before[line]; at < before[line + 1];) {
      const std::int32_t index = indices_[at];
      double sum = 0;
      while (at < before[line + 1] && indices_[at] == index) sum += values_[at++];
      if (sum == 0) continue;
      own_indices_[kept] = index;
      own_values_[kept++] = sum;
    }
    offsets_[line + 1] = kept;
  });
}

template bool require_valid(const char*, const BasicSparseView<Index>&, Workers&);
template bool require_valid(const char*, const BasicSparseView<std::int32_t>&, Workers&);
template Compressed::Compressed(const char*, const BasicSparseView<Index>&, Workers&);
template Compressed::Compressed(const char*, const BasicSparseView<std::int32_t>&, Workers&);

}  // namespace loofit
