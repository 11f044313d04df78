// The quadratic model of a loss over rows that come in blocks.
#pragma once

#include "data/table.hpp"
#include "loofit/glm_blockwise.hpp"
#include "tuning/glm_policy.hpp"

namespace loofit {

/// What a pass sums, laid over the values of a LooSums. The intercept comes before the features.
template <class Values>
class BlockModel {
 public:
  /// The deviance is taken at the end of the last step, at half of it, a quarter and so on, and
  /// last at its start.
  static constexpr Index kStops = 14;
  static double share_of_step(Index stop) {
    return stop + 1 == kStops ? 0 : std::ldexp(1, static_cast<int>(-stop));
  }
  static Index folds_for(Index size) {
    return std::clamp(kGlmPolicy.fold_coefficients / size, kGlmPolicy.fewest_block_folds,
                      kGlmPolicy.most_block_folds);
  }
  static Index length_for(Index size) { return start_of(folds_for(size), size); }

  BlockModel(Values* values, Index size) : values_(values), size_(size) {}

  [[nodiscard]] Index folds() const { return folds_for(size_); }
  [[nodiscard]] auto deviances() const { return Map(values_, kStops, 1); }
  /// The lower triangle.
  [[nodiscard]] auto hessian(Index fold) const { return of(fold).topLeftCorner(size_, size_); }
  [[nodiscard]] auto descent(Index fold) const { return of(fold).col(size_).head(size_); }
  [[nodiscard]] Values& deviance(Index fold) const {
    return values_[start_of(fold + 1, size_) - 1];
  }

 private:
  using Map = Eigen::Map<std::conditional_t<std::is_const_v<Values>, const Matrix, Matrix>>;

  static Index start_of(Index fold, Index size) { return kStops + fold * (size + 1) * (size + 1); }
  [[nodiscard]] Map of(Index fold) const {
    return Map(values_ + start_of(fold, size_), size_ + 1, size_ + 1);
  }

  Values* values_;
  Index size_;
};

inline Scaling scaling_of(const GlmPass& request) {
  return {as_eigen(request.centres), Vector::Zero(length(request.centres)),
          as_eigen(request.scales)};
}

/// The part of one checked block.
GlmBlock measure_block(const GlmPass& request, const GlmData& block, const Table& x,
                       const Vector& weights, Workers& workers);

/// Minimizes the penalized model around `request.point`. It chooses among the penalties of
/// `options` by the model's folds, or with `fixed` takes the least l1 within max_features. The
/// result is in the user's units.
enum class Penalties { chosen, fixed };
GlmFit minimize_model(const GlmPass& request, const BlockModel<const double>& model,
                      const ElasticNetOptions& options, Penalties penalties, Workers& workers);

}  // namespace loofit
