#include "lars/cross_validation.hpp"

#include <algorithm>

#include "support/validation.hpp"

namespace loofit {
namespace {

bool trains_on_all_other_rows(const Fold& fold, Index rows) {
  if (count(fold.train) + count(fold.test) != rows) return false;
  std::vector<char> seen(rows);
  for (const Index row : fold.train) seen[row] = 1;
  for (const Index row : fold.test) seen[row] = 1;
  return std::find(seen.begin(), seen.end(), 0) == seen.end();
}

}  // namespace

Folds::Folds(const Dataset& data, const ElasticNetOptions& options, Workers& workers)
    : data_(data),
      options_(options),
      row_weights_(options.copies_follow ? data.weights : data.source.weights) {
  const Source& source = data.source;
  for (const Fold& fold : options.cv) {
    const WeightedRows test(row_weights_, fold.test);
    tests_.push_back(test.ids);
    shares_.emplace_back(test.shares * (test.total / source.total_weight));
    if (!test.ids.empty()) weights_.add(test.total / source.total_weight);
  }
  require(weights_.total > 0, "sample_weight is zero on all the test rows of cv");
  require(options.rule == Rule::min || weights_.units > 1,
          "rule='1se' needs cv to have two splits or more");
  const Index folds = count(tests_), p = source.x.cols();
  const bool small =
      !source.has_moments() || folds * p <= std::max(source.x.rows(), 16'000'000 / p);
  if (folds > 64 || !small) return;
  std::vector<std::shared_ptr<const Problem>> problems(folds);
  workers.parallel_for(folds, cost(), [&](Index fold) { problems[fold] = problem(fold, workers); });
  problems_ = std::move(problems);
}

double Folds::cost() const {
  return flops(data_.source.x.rows() + 2000, data_.source.x.cols(), 20 * count(tests_));
}

std::shared_ptr<const Problem> Folds::problem(Index fold, Workers& workers) const {
  if (!problems_.empty()) return problems_[fold];
  const Source& source = data_.source;
  const Fold& split = options_.cv[fold];
  if (trains_on_all_other_rows(split, source.x.rows())) {
    return source.problem_without(data_.target, split.test, row_weights_, workers);
  }
  return source.problem_on(data_.target, WeightedRows(row_weights_, split.train), workers);
}

ErrorSample Folds::residuals(double l1, double l2, Workers& workers) const {
  ErrorSample sample;
  Ids starts;
  Vector by_row = Vector::Zero(data_.source.x.rows());
  for (Index fold = 0; fold < count(tests_); ++fold) {
    starts.push_back(count(sample.weights));
    for (Index i = 0; i < count(tests_[fold]); ++i) {
      sample.weights.push_back(shares_[fold][i]);
      by_row[tests_[fold][i]] += shares_[fold][i];
    }
  }
  sample.effective_size = by_row.sum() * by_row.sum() / by_row.squaredNorm();
  sample.errors.resize(sample.weights.size());
  workers.parallel_for(count(tests_), cost(), [&](Index fold) {
    Refit::of_fold(data_, problem(fold, workers), options_.model, l2, workers)
        ->predict({&l1, 1}, options_.relax, tests_[fold], [&](Index first, const Matrix& block) {
          Eigen::Map<Vector>(&sample.errors[starts[fold] + first], block.rows()) =
              block.col(0) * data_.problem->y_scale();
        });
  });
  return sample;
}

std::vector<Losses> FoldPaths::losses(VectorView l1, Workers& workers) {
  const Index folds = count(paths_);
  Matrix by_fold = Matrix::Zero(l1.size, folds);
  workers.parallel_for(folds, folds_.cost(), [&](Index fold) {
    std::unique_ptr<Refit>& path = paths_[fold];
    if (!path)
      path = Refit::of_fold(folds_.data_, folds_.problem(fold, workers), folds_.options_.model, l2_,
                            workers);
    path->predict(
        l1, folds_.options_.relax, folds_.tests_[fold], [&](Index first, const Matrix& block) {
          add_product(by_fold.col(fold), block.cwiseAbs2(),
                      folds_.shares_[fold].segment(first, block.rows()), Transposed::left);
        });
    if (folds_.problems_.empty()) path.reset();
  });
  std::vector<Losses> losses(l1.size);
  for (Index fold = 0; fold < folds; ++fold) {
    for (Index point = 0; point < l1.size; ++point)
      losses[point].add_unit(by_fold(point, fold), folds_.shares_[fold].sum());
  }
  return losses;
}

}  // namespace loofit
