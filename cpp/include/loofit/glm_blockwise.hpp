// Two-class logistic and Poisson fits on rows that arrive in blocks. Each pass is one Newton step:
//
//   BlockwiseGlm search(<merge of moments_of(block)>, options);
//   while (!search.has_chosen()) search.update(<merge of measure(search.request(), block).sums>);
//   fit = search.finish(<merge of measure(search.request(), block).sums>);
#pragma once

#include "loofit/blockwise.hpp"
#include "loofit/glm.hpp"

namespace loofit {

/// Throws unless these options can be fitted block by block.
void require_blockwise(const GlmOptions& options, Index n_features);

/// The moments of X, y and the offset.
Moments moments_of(const GlmData& block, const GlmOptions& options,
                   const Execution& execution = {});

/// What the next pass is to measure. It is plain data, for sending to where the blocks are.
struct GlmPass {
  Family family = Family::logistic;
  bool last = false;
  Index n_rows = 0;
  double weight = 0;
  std::vector<double> centres;
  std::vector<double> scales;
  /// The intercept, then the coefficients of the standardized features.
  std::vector<double> point;
  std::vector<double> previous;  ///< Where the step to `point` began.
  // For the last pass.
  Leverage leverage;
  double curvature = 0;
  std::vector<Index> noise_inputs;
};

struct GlmBlock {
  LooSums sums;
  // From the last pass, as in GlmFit.
  std::vector<double> loo_predictors;
  std::vector<double> loo_residuals;
  std::vector<double> leverage;
};

GlmBlock measure(const GlmPass& request, const GlmData& block, const Execution& execution = {});

class BlockwiseGlm {
 public:
  BlockwiseGlm(const Moments& moments, GlmOptions options);

  [[nodiscard]] bool has_chosen() const { return request_.last; }
  [[nodiscard]] const GlmPass& request() const { return request_; }
  /// Moves on to the next pass. If it throws, the search is as it was.
  void update(const LooSums& all_blocks, const Execution& execution = {});
  /// Without the results by row.
  [[nodiscard]] GlmFit finish(const LooSums& all_blocks, const Execution& execution = {}) const;

 private:
  GlmOptions options_;
  GlmPass request_;
  GlmFit fit_;
  int passes_ = 0;
  bool penalties_settled_ = false;
};

}  // namespace loofit
