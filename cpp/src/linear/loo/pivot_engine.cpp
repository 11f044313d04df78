// Exact LOO by a homotopy for each unit, on a tableau that all of them share.
//
// Features outside the tableau that should have entered a refit join it as auxiliaries for another
// try.

#include <algorithm>
#include <cmath>

#include "linear/lars/l1_grid.hpp"
#include "linear/loo/engine.hpp"
#include "linear/loo/row_homotopy.hpp"
#include "linear/loo/shared_fit.hpp"
#include "linear/model/relax.hpp"

namespace loofit {
namespace {

constexpr int kMostRounds = 20;
constexpr Index kMostNewAuxiliaries = 48;

/// One thread's working state. A unit's auxiliaries are its rows' indicators, then the response if
/// it is needed, then the far features that it has asked for.
class BlockSolver {
 public:
  BlockSolver(const SharedFit& base, Vector& residuals)
      : base_(base),
        data_(base.fit.data),
        penalty_(base.fit.penalty),
        residuals_(residuals),

        reader_(data_.source.x, base.problem.x_scaling, base.features),
        size_(length(base.features)),
        responses_(penalty_.corrected || base.fit.relax ? 1 : 0),
        noise_(rounding_noise(base.solution.coef.lpNorm<1>())),
        homotopy_(*base.tableau, base.values, base.fit.l * gather(penalty_.lasso, base.features),
                  penalty_.positive) {}

  void solve(IdSpan units, Ids& declined, Workers& workers) {
    jobs_.clear();
    for (const Index unit : units) jobs_.push_back({unit});
    for (int round = 0; !jobs_.empty(); ++round) {
      load_auxiliaries(workers);
      if (round == 0 && base_.fit.leverage != nullptr && !base_.fit.relax) note_leverage();
      const bool in_batch = !base_.far.empty() && !data_.source.x.is_sparse();
      if (in_batch) refit_residuals_.resize(base_.residual.size(), length(jobs_));
      Index open = 0;
      for (Job& job : jobs_) {
        if (round == kMostRounds || !leave_out(job, workers)) {
          declined.push_back(job.unit);
        } else if (in_batch) {
          refit_residuals_.col(open) = refit_residual(job);
          std::swap(jobs_[open++], job);
        } else if (!base_.far.empty() && invite_sparse(job, workers)) {
          std::swap(jobs_[open++], job);
        }
        if (size_ > 256) workers.checkpoint();
      }
      jobs_.resize(open);
      if (in_batch) keep_unverified(workers);
      workers.checkpoint();
    }
  }

 private:
  struct Job {
    Index unit = 0;
    Ids extras = {};
    Index first_row = 0;  // Among the block's auxiliaries.
    Index first_extra = 0;
  };

  [[nodiscard]] Index rows_in(const Job& job) const { return data_.units.rows_of(job.unit).size; }
  [[nodiscard]] bool leaves(Index position) const { return data_.shares[position] > 0; }

  // An indicator has unit norm. A row without weight is only there to be predicted, at any scale.
  void load_auxiliaries(Workers& workers) {
    rows_.clear();
    scales_.clear();
    Ids extras;
    for (Job& job : jobs_) {
      job.first_row = length(rows_);
      for (Index at = data_.units.start(job.unit); at < data_.units.start(job.unit + 1); ++at) {
        rows_.push_back(data_.units.rows[at]);
        scales_.push_back(leaves(at) ? std::sqrt(data_.shares[at]) : 1);
      }
      job.first_extra = length(extras);
      extras.insert(extras.end(), job.extras.begin(), job.extras.end());
    }
    products_.resize(size_, length(rows_) + responses_ + length(extras));
    reader_.read_transposed(rows_, products_.leftCols(length(rows_)), scales_.data());
    if (responses_ > 0)
      products_.col(length(rows_)) = gather(base_.problem.marginal, base_.features);
    base_.problem.gram(base_.features, extras, products_.rightCols(length(extras)), workers);
    fitted_ = product(products_.topLeftCorner(base_.tableau->active(), length(rows_)),
                      base_.solution.coef, Transposed::left);
    if (data_.source.x.is_sparse()) {
      std::vector<double> multiples = scales_;
      multiples.resize(length(rows_) + responses_);
      for (const Index j : extras) {
        multiples.push_back(std::clamp(-base_.problem.x_scaling.standardize(j, 0), -1.0, 1.0));
      }
      base_.tableau->sweep(products_, base_.zero_row, base_.swept_zero_row, multiples,
                           auxiliaries_);
    } else {
      base_.tableau->sweep(products_, auxiliaries_);
    }
    if (base_.fit.relax) base_.unpenalized->sweep(products_, unpenalized_auxiliaries_);
  }

  void note_leverage() const {
    for (const Job& job : jobs_) {
      for (Index i = 0, at = data_.units.start(job.unit); i < rows_in(job); ++i, ++at) {
        const double own = auxiliaries_.whitened.col(job.first_row + i).squaredNorm() +
                           (base_.problem.centred ? data_.shares[at] : 0);
        (*base_.fit.leverage)[at] = leaves(at) ? std::min(own, 1.0) : 0;
      }
    }
  }

  // Fills the lower triangle of among_, without the ridge.
  void describe_auxiliaries(const Job& job, Workers& workers) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit), extras = length(job.extras);
    const Index auxiliaries = rows + responses_ + extras;
    const double* scale = &scales_[job.first_row];
    chosen_.resize(auxiliaries);
    among_.resize(auxiliaries, auxiliaries);
    auxiliary_values_.resize(auxiliaries);
    auxiliary_bounds_.setConstant(auxiliaries, kInfinity);
    for (Index b = 0; b < rows; ++b) {
      chosen_[b] = job.first_row + b;
      auxiliary_values_[b] = scale[b] * data_.y[at + b] - fitted_[chosen_[b]];
      for (Index a = b; a < rows; ++a) {
        among_(a, b) = (a == b ? 1 : 0) - (base_.problem.centred ? scale[a] * scale[b] : 0);
      }
      if (responses_ > 0) among_(rows, b) = scale[b] * data_.y[at + b];
    }
    if (responses_ > 0) {
      chosen_[rows] = length(rows_);
      auxiliary_values_[rows] = 0;
      among_(rows, rows) = 1;
    }
    if (extras == 0) return;
    Reader(data_.source.x, base_.problem.x_scaling, job.extras)
        .read_transposed(data_.units.rows_of(job.unit), among_.bottomLeftCorner(extras, rows),
                         scale);
    base_.problem.gram(job.extras, job.extras, among_.bottomRightCorner(extras, extras), workers);
    for (Index e = 0; e < extras; ++e) {
      const Index auxiliary = rows + responses_ + e, j = job.extras[e];
      chosen_[auxiliary] = length(rows_) + responses_ + job.first_extra + e;
      auxiliary_values_[auxiliary] = base_.correlations[j];
      auxiliary_bounds_[auxiliary] = base_.bound(j);
      if (responses_ > 0) among_(auxiliary, rows) = base_.problem.marginal[j];
    }
  }

  bool leave_out(const Job& job, Workers& workers) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    describe_auxiliaries(job, workers);
    penalized_among_ = among_;
    if (!job.extras.empty()) {
      penalized_among_.diagonal().tail(length(job.extras)) += gather(penalty_.ridge, job.extras);
    }
    homotopy_.reset(auxiliaries_, chosen_, penalized_among_, auxiliary_values_, auxiliary_bounds_);
    // Lowering l by the refit's larger rescale is the same as raising the response by it.
    const Dataset::Correction correction = data_.correction(penalty_, job.unit);
    response_rescale_ = correction.rescale / penalty_.rescale;
    if (penalty_.corrected && !homotopy_.add(size_ + rows, 1 - response_rescale_)) return false;
    for (Index i = 0; i < rows; ++i) {
      if (leaves(at + i) && !homotopy_.release(size_ + i, i + 1 == rows)) return false;
    }
    for (Index i = 0; i < rows; ++i) {
      const double naive = homotopy_.value(size_ + i) / scales_[job.first_row + i];
      residuals_[at + i] = correction.residual(data_.y[at + i], penalty_.rescale * naive);
    }
    return !base_.fit.relax || relax(job);
  }

  /// The variables that stand for features with a coefficient.
  [[nodiscard]] Ids selected(const Job& job) const {
    Ids variables;
    const auto visit = [&](Index first, Index last) {
      for (Index v = first; v < last; ++v) {
        if (homotopy_.is_active(v) && homotopy_.value(v) != 0) variables.push_back(v);
      }
    };
    visit(0, size_);
    visit(size_ + rows_in(job) + responses_, size_ + length(chosen_));
    return variables;
  }

  bool relax(const Job& job) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    if (!least_squares_) least_squares_ = std::make_unique<Pivots>(*base_.unpenalized);
    Pivots& pivots = *least_squares_;
    pivots.reset(unpenalized_auxiliaries_, chosen_, among_);
    pivots.follow(size_ + rows);
    const Ids support = selected(job);
    for (Index v = 0; v < base_.unpenalized->active(); ++v) {
      if (!homotopy_.is_active(v) || homotopy_.value(v) == 0) pivots.exchange(v);
    }
    for (const Index v : support) {
      if (!pivots.is_active(v)) pivots.exchange(v, kRedundant);
    }
    for (Index i = 0; i < rows; ++i) {
      if (leaves(at + i) && !pivots.exchange(size_ + i, 1e-8)) return false;
    }
    if (penalty_.positive && !make_non_negative(pivots, support)) return false;
    for (Index i = 0; i < rows; ++i)
      residuals_[at + i] = pivots.followed[size_ + i] / scales_[job.first_row + i];
    return true;
  }

  /// The residual of the unit's refit on all rows, which is zero on its own.
  [[nodiscard]] Vector refit_residual(const Job& job) const {
    const Columns& columns = *base_.far_columns;
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    Ids features = selected(job);
    Vector coef(length(features));
    for (Index i = 0; i < coef.size(); ++i) {
      const Index v = features[i];
      coef[i] = homotopy_.value(v);
      features[i] = v < size_ ? base_.features[v] : job.extras[v - size_ - rows - responses_];
    }
    double intercept = 0;
    for (Index i = 0; i < rows; ++i) {
      if (columns.centred && leaves(at + i))
        intercept += scales_[job.first_row + i] * homotopy_.value(size_ + i);
    }
    Vector residual = columns.combine(features, coef);
    residual = response_rescale_ * columns.response - residual + intercept * columns.root_shares;
    for (const Index row : data_.units.rows_of(job.unit)) residual[row] = 0;
    return residual;
  }

  /// Makes auxiliaries of the suspects whose `correlations` pass their bounds. False if none is
  /// new.
  bool invite(Job& job, IdSpan suspects, const double* correlations) const {
    const Index before = length(job.extras);
    for (Index s = 0; s < suspects.size && length(job.extras) < before + kMostNewAuxiliaries; ++s) {
      if (penalty_.push(correlations[s]) > base_.bound(suspects[s]) + noise_ &&
          std::find(job.extras.begin(), job.extras.end(), suspects[s]) == job.extras.end()) {
        job.extras.push_back(suspects[s]);
      }
    }
    return length(job.extras) > before;
  }

  // The fit is firmly non-expansive in the response, so its change on the unit's own rows bounds
  // its change on all rows. That clears most units without a pass over the others.
  bool invite_sparse(Job& job, Workers& workers) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    const double growth = response_rescale_ - 1;
    std::vector<double> drops(rows);
    double squared_change = 0;
    for (Index i = 0; i < rows; ++i) {
      if (!leaves(at + i)) continue;
      const double drop = homotopy_.value(size_ + i), scale = scales_[job.first_row + i];
      squared_change += drop * (drop - auxiliary_values_[i] - growth * scale * data_.y[at + i]);
      drops[i] = drop * scale;
    }
    const double reach = std::sqrt(std::abs(squared_change)) + 2 * std::abs(growth);
    if (scratch_.size() == 0) scratch_.setZero(base_.problem.size());
    if (base_.far_within(reach, data_.units.rows_of(job.unit), drops, scratch_).empty()) {
      return false;
    }
    // Otherwise the residual still changes much on only a few rows.
    const Columns& columns = *base_.far_columns;
    const Vector residual = refit_residual(job);
    const double small = base_.margin(base_.far[0]) / 24;
    Ids changed;
    drops.clear();
    double squared_rest = 0;
    for (Index row = 0; row < residual.size(); ++row) {
      const double drop = base_.residual[row] - residual[row];
      if (std::abs(drop) <= small) {
        squared_rest += drop * drop;
      } else {
        changed.push_back(row);
        drops.push_back(drop * columns.root_shares[row]);
      }
    }
    const Ids suspects = base_.far_within(std::sqrt(squared_rest), changed, drops, scratch_);
    return !suspects.empty() &&
           invite(job, suspects, columns.products(suspects, residual, workers).data());
  }

  // A correlation moves no further than the residual does, which clears most far features unseen.
  void keep_unverified(Workers& workers) {
    if (jobs_.empty()) return;
    const auto solved = refit_residuals_.leftCols(length(jobs_));
    const IdSpan suspects =
        base_.far_within((solved.colwise() - base_.residual).colwise().norm().maxCoeff());
    const Matrix found = base_.far_columns->products(suspects, solved, workers);
    Index kept = 0;
    for (Index i = 0; i < solved.cols(); ++i) {
      if (invite(jobs_[i], suspects, found.col(i).data())) std::swap(jobs_[kept++], jobs_[i]);
    }
    jobs_.resize(kept);
  }

  const SharedFit& base_;
  const Dataset& data_;
  const Penalty& penalty_;
  Vector& residuals_;

  Reader reader_;
  Index size_, responses_;
  double noise_;
  RowHomotopy homotopy_;
  std::unique_ptr<Pivots> least_squares_;

  std::vector<Job> jobs_;
  Ids rows_;
  std::vector<double> scales_;
  Matrix products_, refit_residuals_;
  Vector fitted_, scratch_;
  Tableau::Auxiliaries auxiliaries_, unpenalized_auxiliaries_;

  Ids chosen_;
  Matrix among_, penalized_among_;
  Vector auxiliary_values_, auxiliary_bounds_;
  double response_rescale_ = 1;
};

/// Returns the units that it declines.
Ids solve_at(const FitPoint& fit, IdSpan units, Vector& residuals, Workers& workers) {
  Ids order(units.begin(), units.end());
  if (is_undecidable(*fit.data.problem, fit.penalty, fit.l, fit.solution)) return order;
  const SharedFit base(fit, units.size, workers);
  if (!base.is_usable()) return order;
  if (!base.far.empty()) {
    // Units with similar residuals need checking against a similar number of features.
    const auto size = [&](Index unit) {
      return std::abs(base.residual[fit.data.units.rows_of(unit)[0]]);
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return size(a) > size(b); });
  }
  const Index rows_per_unit = block_count(length(fit.data.units.rows), fit.data.units.size());
  const Index block =
      std::max<Index>((units.size <= (base.far.empty() ? 256 : 2048) ? 32 : 96) / rows_per_unit, 4);
  const Index blocks = block_count(units.size, block);
  const Index tasks = std::min<Index>(blocks, 128);
  const double cost = flops(units.size, length(base.features), 100 + 4 * base.tableau->active());
  std::vector<Ids> declined(tasks);
  workers.parallel_for(tasks, cost, [&](Index task) {
    BlockSolver solver(base, residuals);
    for (Index b = blocks * task / tasks; b < blocks * (task + 1) / tasks; ++b) {
      solver.solve(slice(order, b * block, block), declined[task], workers);
    }
  });
  return joined(declined);
}

class PivotEngine : public PointwiseEngine {
 public:
  using PointwiseEngine::PointwiseEngine;

  [[nodiscard]] Engine name() const override { return Engine::pivots; }

  // A sweep, and pivots whose number grows with the active set and each of which meets the others.
  [[nodiscard]] double cost(double l1, UnitKind kind) const override {
    if (kind == UnitKind::large_group) return kInfinity;
    const Dataset& data = loo_.data;
    const Table& x = data.source.x;
    const auto size = static_cast<double>(loo_.path.size_at(l1) + 1),
               rows = static_cast<double>(data.problem->rows);
    const double width = std::min(static_cast<double>(x.cols()), size + 1200);
    const double pivots = 1.7 * size / std::sqrt(rows);
    const double entries = x.is_sparse() ? static_cast<double>(x.by_rows().entries())
                                         : rows * static_cast<double>(x.cols());
    const double sweep = x.is_sparse()
                             ? 0.2 * (width + size) * std::min(entries / rows + 8, size / 8)
                             : 0.02 * (width + size) * size;
    const double check =
        width < static_cast<double>(x.cols()) && !x.is_sparse() ? 0.03 * entries : 0;
    const double tableau = 0.015 * width * width * size / static_cast<double>(data.units.weighted);
    const double own_rows =
        kind == UnitKind::small_group ? rows / static_cast<double>(data.units.weighted) : 1;
    return tableau + check +
           own_rows * (sweep + width * (1 + pivots * (1 + 0.04 * own_rows * pivots)));
  }

 private:
  Ids solve(double l1, IdSpan units, Vector& residuals, Workers& workers) const override {
    Ids declined = solve_at({loo_, l1}, units, residuals, workers);
    if (declined.empty() || l1 > 0 || loo_.path.penalty().l2 > 0) return declined;
    // Least squares cannot predict a row of leverage 1, but the lasso's limit can. That does not
    // hold for a dominant row, whose column the other rows still need far below that limit.
    const Dataset& data = loo_.data;
    Ids rows;
    for (const Index unit : declined)
      rows.insert(rows.end(), data.units.rows_of(unit).begin(), data.units.rows_of(unit).end());
    const Ids dominant = data.source.dominant_among(rows, workers);
    Ids at_limit, refused;
    for (const Index unit : declined) {
      const IdSpan own = data.units.rows_of(unit);
      const bool dominates =
          std::find_first_of(own.begin(), own.end(), dominant.begin(), dominant.end()) != own.end();
      (dominates ? refused : at_limit).push_back(unit);
    }
    if (at_limit.empty()) return refused;
    FitPoint limit(loo_, 1e-7 * loo_.path.last_segment_l1());
    limit.leverage = nullptr;
    return joined<Index>({refused, solve_at(limit, at_limit, residuals, workers)});
  }
};

}  // namespace

std::unique_ptr<LooEngine> pivot_engine(const LooProblem& loo) {
  return std::make_unique<PivotEngine>(loo);
}

}  // namespace loofit
