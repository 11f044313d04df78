// A linear model's part in its prediction intervals: a sample of held-out rows, and leverage.
#pragma once

#include <utility>

#include "linear/model/penalty.hpp"

namespace loofit {

/// The features that the noise may depend on, ascending: the largest effects, then any others.
Ids noise_inputs(const Solution& solution, const Ids& allowed, Index rows);

class IntervalSampler {
 public:
  IntervalSampler(Leverage leverage, Ids inputs)
      : leverage_(std::move(leverage)), inputs_(std::move(inputs)) {}

  /// One entry for each sampled row, in the units of y.
  struct Outcomes {
    Vector responses, errors, weights;
    Ids units;  ///< Rows with the same label were held out together. With none, each was by itself.
  };

  /// A record of plain numbers for each of `rows`. Records of several blocks may be joined.
  [[nodiscard]] std::vector<double> records(const Table& x, const Ids& rows,
                                            const Outcomes& outcomes, Workers& workers) const;

  enum class Responses { quantities, roots_of_counts };
  [[nodiscard]] LinearIntervals calibrate(const std::vector<double>& records, Workers& workers,
                                          Responses responses = Responses::quantities) const;

 private:
  Leverage leverage_;
  Ids inputs_;
};

/// The rows of a block that go into the sample for the intervals, among `all_rows` in all blocks.
Ids block_sample(Index rows, Index all_rows, std::uint64_t key);

}  // namespace loofit
