// The folds of a validation, solved by descent with one fold to a vector lane.
#pragma once

#include <variant>

#include "linear/descent/newton.hpp"

namespace loofit {

/// Which rows each fold is fitted to and tested on.
struct FoldPlan {
  const Vector* weights = nullptr;  ///< By row.
  double total_weight = 1;
  /// If the first is empty, that fold is the fit to all rows.
  std::vector<Ids> tests;
  /// Null, or absent, for a fold that is fitted to all rows but its tests.
  std::vector<const Ids*> trains;
  LanePenalty penalty;
};

/// The fewest folds that keep two threads busy. Lanes take memory for every row and output, so very
/// tall data, which needs few folds anyway, gets few.
Index fewest_folds(Index rows, Index features, Index outputs);

/// The fits of all folds at one penalty, in standard form.
struct FoldFits {
  std::vector<Matrix> held_out;  ///< The predictors of each fold's tests, with a column per output.
  Matrix fitted;                 ///< Those of all rows, from the first fold.
  Coefficients coefficients;  ///< Of the fit to all rows, or else the mean of the first few folds.
  Index size = 0;
  bool converged = true;
  bool closely = true;  ///< False if it had to make do with a rougher accuracy.
};

class FoldLanes {
 public:
  /// All that the arguments refer to must outlive it.
  FoldLanes(const DescentProblem<float>& problem, const FoldPlan& plan, Index most_sweeps);

  /// Both solve to a small share of `error_scale`, and begin at `start` if it is the first call.
  ///
  /// `l` descends from call to call, and each goes on from the last.
  FoldFits step_to(double l, const Coefficients& start, double error_scale, Workers& workers);
  /// Keeps no state, so that any number of folds fit in memory. `closeness` multiplies its
  /// tolerance.
  FoldFits around(double l, const Coefficients& start, double error_scale, double closeness,
                  Workers& workers);

  /// Entries of the design that have been visited, times the lanes over 16.
  [[nodiscard]] double work() const { return work_; }

 private:
  /// Folds that are solved together.
  using Bundle = std::variant<std::monostate, Newton<float, 16>, Newton<float, 4>>;
  enum class Reached : char { nothing, roughly, closely };
  enum class State { kept, dropped };

  struct Request {
    double l;
    const Coefficients& start;
    double progress;
    double rough_progress;  ///< To make do with, if more cannot be had.
    State state;
  };

  FoldFits solve_all(const Request& request, Workers& workers);
  template <int L>
  Reached solve_bundle(Index bundle, const Request& request, FoldFits& fits, double& work,
                       Workers& workers);

  DescentProblem<float> problem_;
  Index most_sweeps_;
  const FoldPlan& plan_;
  Index width_;
  std::vector<Bundle> bundles_;
  double work_ = 0;
};

}  // namespace loofit
