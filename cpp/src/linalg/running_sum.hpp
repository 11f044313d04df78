#pragma once

namespace loofit {

/// A sum of fixed-size Eigen arrays whose rounding does not grow with their number, by Kahan's
/// compensation. In a plain sum, terms of like size all round the same way.
template <class Array>
class RunningSum {
 public:
  void operator+=(const Array& term) {
    const Array corrected = term - excess_, sum = sum_ + corrected;
    excess_ = (sum - sum_) - corrected;
    sum_ = sum;
  }

  void operator*=(const Array& factor) {
    sum_ *= factor;
    excess_ *= factor;
  }

  [[nodiscard]] const Array& value() const { return sum_; }

 private:
  Array sum_ = Array::Zero(), excess_ = Array::Zero();
};

}  // namespace loofit
