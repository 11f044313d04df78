#include "linear/fit/far_end.hpp"

#include <utility>

#include "linear/fit/in_memory.hpp"

namespace loofit {

bool admits_least_squares(const ElasticNetOptions& options) {
  const auto has_zero = [](const std::vector<double>& listed) {
    return listed.empty() || std::count(listed.begin(), listed.end(), 0) > 0;
  };
  return has_zero(options.l1) && has_zero(options.l2) && !options.model.positive &&
         !options.model.max_features;
}

bool demands_least_squares(const ElasticNetOptions& options) {
  return admits_least_squares(options) && options.l1.size() == 1 && options.l2.size() == 1;
}

ElasticNetFit accurate_least_squares(const Source& source, Index target, const Problem& problem,
                                     IdSpan groups, const ElasticNetOptions& options,
                                     Workers& workers) {
  const OrthonormalBasis basis(source, problem,
                               Penalty(problem, options.model, problem.x_scaling.scale, 0).allowed,
                               workers);
  ElasticNetOptions plain;
  plain.model.fit_intercept = options.model.fit_intercept;
  plain.l1 = plain.l2 = {0};
  plain.cv = options.cv;
  plain.n_folds = options.n_folds;
  const Source rotated({basis.values(),
                        source.y_column(target),
                        {source.weights.data(), source.weights.size()},
                        groups},
                       plain.model.fit_intercept, workers);
  ElasticNetFit fit = fit_in_memory(rotated, 0, groups, plain, workers);
  basis.restate(fit.coef, fit.intercept);
  fit.columns = problem.x_scaling.columns();
  return fit;
}

bool prefer_least_squares(ElasticNetFit& chosen, ElasticNetFit accurate, ElasticNetPath lasso_path,
                          const ElasticNetOptions& options) {
  // Its coefficients are huge and cancel, so it must be better by a standard error.
  const bool better = accurate.cv_error.value_or(accurate.loo_error) + accurate.loo_standard_error <
                      chosen.cv_error.value_or(chosen.loo_error);
  if (!better && !demands_least_squares(options)) return false;
  const LooCurve end = accurate.curves.front();
  accurate.curves = std::move(chosen.curves);
  LooCurve& lasso = accurate.curves.front();
  for (const auto values :
       {&LooCurve::error, &LooCurve::smoothed, &LooCurve::standard_error, &LooCurve::l1}) {
    if (!lasso.l1.empty() && lasso.l1.back() == 0) (lasso.*values).pop_back();
    (lasso.*values).push_back((end.*values).front());
  }
  accurate.path = std::move(lasso_path);
  set_far_end(accurate.path, accurate.coef, accurate.intercept);
  accurate.n_duplicates = chosen.n_duplicates;
  chosen = std::move(accurate);
  return true;
}

}  // namespace loofit
