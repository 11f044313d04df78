#include "support/validation.hpp"

#include <algorithm>
#include <cmath>

namespace loofit {

void require_finite(const char* name, double value, Index row, Index column) {
  if (std::abs(value) <= kLargestValue) return;
  const char* what = std::isnan(value)   ? "NaN"
                     : std::isinf(value) ? "infinity"
                                         : "a value beyond the limit of 1e305";
  reject(name, " contains ", what, " in row ", row, ", column ", column);
}

void require_not_empty(const char* name, Index rows, Index columns) {
  require(rows > 0, name, " has no rows");
  require(columns > 0, name, " has no columns");
}

void require_length(const char* name, Index length, Index rows_of_x) {
  require(length == rows_of_x, name, " has ", length, " rows, but X has ", rows_of_x);
}

void require_weights(VectorView weights, Index rows, bool may_all_be_zero) {
  if (weights.empty()) return;
  require_length("sample_weight", weights.size, rows);
  for (Index i = 0; i < rows; ++i) {
    require(std::isfinite(weights[i]) && weights[i] >= 0,
            "sample_weight must be finite and not negative, got ", weights[i], " in row ", i);
  }
  require(may_all_be_zero || *std::max_element(weights.begin(), weights.end()) > 0,
          "sample_weight is zero for all rows");
}

void require_folds(const std::vector<Fold>& folds, Index rows) {
  for (const Fold& fold : folds) {
    require(!fold.train.empty(), "cv has a split with no training rows");
    require(!fold.test.empty(), "cv has a split with no test rows");
    for (const std::vector<Index>* part : {&fold.train, &fold.test}) {
      for (const Index row : *part) {
        require(row >= 0 && row < rows, "cv refers to row ", row, ", but X has ", rows, " rows");
      }
    }
  }
}

}  // namespace loofit
