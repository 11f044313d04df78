#include "linear/loo/cross_validation.hpp"

#include <algorithm>

#include "loss/squared.hpp"
#include "resampling/folds.hpp"
#include "support/validation.hpp"

namespace loofit {
namespace {

bool trains_on_all_other_rows(const Fold& fold, Index rows) {
  if (length(fold.train) + length(fold.test) != rows) return false;
  std::vector<char> seen(rows);
  for (const Index row : fold.train) seen[row] = 1;
  for (const Index row : fold.test) seen[row] = 1;
  return std::find(seen.begin(), seen.end(), 0) == seen.end();
}

std::vector<Fold> drawn_folds(const Units& units, std::optional<Index> count, Workers& workers) {
  if (!count) return {};
  Grouping groups{Ids(units.rows.size(), -1), units.weighted};
  for (Index unit = 0; unit < units.weighted; ++unit) {
    for (const Index row : units.rows_of(unit)) groups.of_row[row] = unit;
  }
  return random_folds(groups, *count, 0, workers);
}

}  // namespace

Folds::Folds(const Dataset& data, const ElasticNetOptions& options, Workers& workers)
    : data_(data),
      options_(options),
      row_weights_(options.n_folds ? data.weights : data.source.weights),
      drawn_(drawn_folds(data.units, options.n_folds, workers)),
      splits_(options.n_folds ? drawn_ : options.cv) {
  const Source& source = data.source;
  for (const Fold& fold : splits_) {
    const WeightedRows test(row_weights_, fold.test);
    tests_.push_back(test.ids);
    shares_.emplace_back(test.shares * (test.total / source.total_weight));
    if (!test.ids.empty()) weights_.add(test.total / source.total_weight);
  }
  require(weights_.total > 0, "sample_weight is zero on all the test rows of cv");
  require(options.rule == Rule::min || weights_.units > 1,
          "rule='1se' needs cv to have two splits or more");
  const Index folds = length(tests_), p = source.x.cols();
  const bool small =
      !source.has_moments() || folds * p <= std::max(source.x.rows(), 16'000'000 / p);
  if (folds > 64 || !small) return;
  problems_.resize(folds);
}

double Folds::cost() const {
  return flops(data_.source.x.rows() + 2000, data_.source.x.cols(), 20 * length(tests_));
}

std::shared_ptr<const Problem> Folds::problem(Index fold, Workers& workers) const {
  if (problems_.empty()) return new_problem(fold, workers);
  {
    const std::lock_guard lock(mutex_);
    if (problems_[fold]) return problems_[fold];
  }
  auto made = new_problem(fold, workers);
  const std::lock_guard lock(mutex_);
  return problems_[fold] = std::move(made);
}

std::shared_ptr<const Problem> Folds::new_problem(Index fold, Workers& workers) const {
  const Source& source = data_.source;
  const Fold& split = splits_[fold];
  if (trains_on_all_other_rows(split, source.x.rows())) {
    return source.problem_without(data_.target, split.test, row_weights_, workers);
  }
  return source.problem_on(data_.target, WeightedRows(row_weights_, split.train), workers);
}

ErrorSums Folds::errors_of(const std::vector<Vector>& residuals) const {
  ErrorSums errors;
  for (Index fold = 0; fold < count(); ++fold) {
    errors.add_unit(
        SquaredError::total(residuals[fold].size(), residuals[fold].data(), shares_[fold].data()),
        shares_[fold].sum());
  }
  return errors;
}

FoldResiduals Folds::joined_residuals(const std::vector<Vector>& residuals) const {
  FoldResiduals all{joined(tests_), {}, {}};
  all.values.resize(length(all.rows));
  all.shares.resize(length(all.rows));
  for (Index fold = 0, at = 0; fold < count(); at += residuals[fold++].size()) {
    all.values.segment(at, residuals[fold].size()) = residuals[fold] * data_.problem->y_scale();
    all.shares.segment(at, residuals[fold].size()) = shares_[fold];
  }
  return all;
}

FoldResiduals Folds::residuals(double l1, double l2, Workers& workers) const {
  std::vector<Vector> by_fold(count());
  workers.parallel_for(count(), cost(), [&](Index fold) {
    by_fold[fold].resize(length(tests_[fold]));
    const auto take = [&](Index first, const Matrix& block) {
      by_fold[fold].segment(first, block.rows()) = block;
    };
    Refit::of_fold(data_, problem(fold, workers), options_.model, l2, workers)
        ->predict({&l1, 1}, options_.relax, tests_[fold], take, workers);
  });
  return joined_residuals(by_fold);
}

std::vector<ErrorSums> FoldPaths::errors(VectorView l1, Workers& workers) {
  const Index folds = length(paths_);
  Matrix by_fold = Matrix::Zero(l1.size, folds);
  workers.parallel_for(folds, folds_.cost(), [&](Index fold) {
    std::unique_ptr<Refit>& path = paths_[fold];
    if (!path)
      path = Refit::of_fold(folds_.data_, folds_.problem(fold, workers), folds_.options_.model, l2_,
                            workers);
    const auto take = [&](Index first, const Matrix& block) {
      for (Index point = 0; point < l1.size; ++point) {
        by_fold(point, fold) +=
            SquaredError::total(block.rows(), &block(0, point), &folds_.shares_[fold][first]);
      }
    };
    path->predict(l1, folds_.options_.relax, folds_.tests_[fold], take, workers);
    if (folds_.problems_.empty()) path.reset();
  });
  std::vector<ErrorSums> errors(l1.size);
  for (Index fold = 0; fold < folds; ++fold) {
    for (Index point = 0; point < l1.size; ++point)
      errors[point].add_unit(by_fold(point, fold), folds_.shares_[fold].sum());
  }
  return errors;
}

}  // namespace loofit
