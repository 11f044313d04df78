// An ensemble whose stages each span one or two features.
//
// A degree of freedom has a price, which falls from sweep to sweep. Narrow kernels have many, so
// the bandwidths shrink by themselves. The folds run in step, and their held-out loss ends the
// sweeps.
#pragma once

#include "kernel/terms/residuals.hpp"

namespace loofit::kernel {

/// Each part has an entry for every stage, up to the one that validated best.
struct FittedTerms {
  std::vector<TermsComponent> outputs;  ///< They add to the baseline of all rows.
  std::vector<double> losses;           ///< Held out: deviances, or squared errors.
  std::vector<Matrix> probes;           ///< The held-out predictors of the validation's probes.
  std::vector<double> bandwidths;       ///< By column of X, in its units: the narrowest so far.

  Matrix held_out;                          ///< At the last stage: those of all its tests.
  std::vector<Eigen::MatrixXf> predictors;  ///< Those of all rows, for each fold and then for all.
  std::vector<double> gains;                ///< And what each column of X has taken off the loss,
  std::vector<double> pair_gains;           ///< and how much of that in pairs.
};

/// The validation has fewer folds than there are lanes.
FittedTerms fit_terms(const Rows& rows, const Validation& validation, const LossOfRows& loss_of,
                      const KernelEnsembleOptions& options, Workers& workers);

}  // namespace loofit::kernel
