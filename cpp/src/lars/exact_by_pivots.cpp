// Exact LOO by a homotopy for each unit, on a tableau that all of them share.
//
// Features outside the tableau that should have entered a refit join it as guests for another try.

#include <algorithm>
#include <cmath>

#include "lars/exact_loo.hpp"
#include "lars/relax.hpp"
#include "lars/row_homotopy.hpp"
#include "lars/shared_fit.hpp"

namespace loofit {
namespace {

constexpr int kMostRounds = 20;
constexpr Index kMostNewGuests = 48;

/// One thread's working state. A unit's guests are its rows' indicators, then the response if it
/// is needed, then the far features that it has asked for.
class BlockSolver {
 public:
  BlockSolver(const SharedFit& base, Vector& residuals, Workers& workers)
      : base_(base),
        data_(base.fit.data),
        penalty_(base.fit.penalty),
        residuals_(residuals),
        workers_(workers),
        reader_(data_.source.x, base.problem.x_scaling, base.features),
        size_(count(base.features)),
        responses_(penalty_.corrected || base.fit.relax ? 1 : 0),
        noise_(rounding_noise(base.solution.coef.lpNorm<1>())),
        homotopy_(*base.tableau, base.values, base.fit.l * gather(penalty_.lasso, base.features),
                  penalty_.positive) {}

  void solve(IdSpan units) {
    jobs_.clear();
    for (const Index unit : units) jobs_.push_back({unit});
    for (int round = 0; !jobs_.empty(); ++round) {
      load_guests();
      const bool in_batch = !base_.far.empty() && !data_.source.x.is_sparse();
      if (in_batch) refit_residuals_.resize(base_.residual.size(), count(jobs_));
      Index open = 0;
      for (Job& job : jobs_) {
        if (round == kMostRounds || !leave_out(job)) {
          residuals_[data_.units.start(job.unit)] = std::nan("");
        } else if (in_batch) {
          refit_residuals_.col(open) = refit_residual(job);
          std::swap(jobs_[open++], job);
        } else if (!base_.far.empty() && invite_sparse(job)) {
          std::swap(jobs_[open++], job);
        }
        if (size_ > 256) workers_.checkpoint();
      }
      jobs_.resize(open);
      if (in_batch) keep_unverified();
      workers_.checkpoint();
    }
  }

 private:
  struct Job {
    Index unit = 0;
    Ids extras = {};
    Index first_row = 0;  // Among the block's guests.
    Index first_extra = 0;
  };

  [[nodiscard]] Index rows_in(const Job& job) const { return data_.units.rows_of(job.unit).size; }
  [[nodiscard]] bool leaves(Index position) const { return data_.shares[position] > 0; }

  // An indicator has unit norm. A row without weight is only there to be predicted, at any scale.
  void load_guests() {
    rows_.clear();
    scales_.clear();
    Ids extras;
    for (Job& job : jobs_) {
      job.first_row = count(rows_);
      for (Index at = data_.units.start(job.unit); at < data_.units.start(job.unit + 1); ++at) {
        rows_.push_back(data_.units.rows[at]);
        scales_.push_back(leaves(at) ? std::sqrt(data_.shares[at]) : 1);
      }
      job.first_extra = count(extras);
      extras.insert(extras.end(), job.extras.begin(), job.extras.end());
    }
    products_.resize(size_, count(rows_) + responses_ + count(extras));
    reader_.read_transposed(rows_, products_.leftCols(count(rows_)), scales_.data());
    if (responses_ > 0) products_.col(count(rows_)) = gather(base_.problem.pull, base_.features);
    base_.problem.gram(base_.features, extras, products_.rightCols(count(extras)), workers_);
    fitted_ = product(products_.topLeftCorner(base_.tableau->active(), count(rows_)),
                      base_.solution.coef, Transposed::left);
    if (data_.source.x.is_sparse()) {
      std::vector<double> multiples = scales_;
      multiples.resize(count(rows_) + responses_);
      for (const Index j : extras) {
        multiples.push_back(std::clamp(-base_.problem.x_scaling.standardize(j, 0), -1.0, 1.0));
      }
      base_.tableau->sweep(products_, base_.zero_row, base_.swept_zero_row, multiples, guests_);
    } else {
      base_.tableau->sweep(products_, guests_);
    }
    if (base_.fit.relax) base_.unpenalized->sweep(products_, unpenalized_guests_);
  }

  // Fills the lower triangle of among_, without the ridge.
  void describe_guests(const Job& job) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit), extras = count(job.extras);
    const Index guests = rows + responses_ + extras;
    const double* scale = &scales_[job.first_row];
    chosen_.resize(guests);
    among_.resize(guests, guests);
    guest_values_.resize(guests);
    guest_bounds_.setConstant(guests, kInfinity);
    for (Index b = 0; b < rows; ++b) {
      chosen_[b] = job.first_row + b;
      guest_values_[b] = scale[b] * data_.y[at + b] - fitted_[chosen_[b]];
      for (Index a = b; a < rows; ++a) {
        among_(a, b) = (a == b ? 1 : 0) - (base_.problem.centred ? scale[a] * scale[b] : 0);
      }
      if (responses_ > 0) among_(rows, b) = scale[b] * data_.y[at + b];
    }
    if (responses_ > 0) {
      chosen_[rows] = count(rows_);
      guest_values_[rows] = 0;
      among_(rows, rows) = 1;
    }
    if (extras == 0) return;
    Reader(data_.source.x, base_.problem.x_scaling, job.extras)
        .read_transposed(data_.units.rows_of(job.unit), among_.bottomLeftCorner(extras, rows),
                         scale);
    base_.problem.gram(job.extras, job.extras, among_.bottomRightCorner(extras, extras), workers_);
    for (Index e = 0; e < extras; ++e) {
      const Index guest = rows + responses_ + e, j = job.extras[e];
      chosen_[guest] = count(rows_) + responses_ + job.first_extra + e;
      guest_values_[guest] = base_.correlations[j];
      guest_bounds_[guest] = base_.bound(j);
      if (responses_ > 0) among_(guest, rows) = base_.problem.pull[j];
    }
  }

  bool leave_out(const Job& job) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    describe_guests(job);
    penalized_among_ = among_;
    if (!job.extras.empty()) {
      penalized_among_.diagonal().tail(count(job.extras)) += gather(penalty_.ridge, job.extras);
    }
    homotopy_.reset(guests_, chosen_, penalized_among_, guest_values_, guest_bounds_);
    // Lowering l by the refit's larger gain is the same as raising the response by it.
    const auto [gain, mean] = data_.correction(penalty_, job.unit);
    response_gain_ = gain / penalty_.gain;
    if (penalty_.corrected && !homotopy_.add(size_ + rows, 1 - response_gain_)) return false;
    for (Index i = 0; i < rows; ++i) {
      if (leaves(at + i) && !homotopy_.release(size_ + i, i + 1 == rows)) return false;
    }
    for (Index i = 0; i < rows; ++i) {
      const double naive = homotopy_.value(size_ + i) / scales_[job.first_row + i];
      residuals_[at + i] = penalty_.corrected
                               ? (1 - gain) * (data_.y[at + i] - mean) + penalty_.gain * naive
                               : naive;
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
    visit(size_ + rows_in(job) + responses_, size_ + count(chosen_));
    return variables;
  }

  bool relax(const Job& job) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    if (!least_squares_) least_squares_ = std::make_unique<Pivots>(*base_.unpenalized);
    Pivots& pivots = *least_squares_;
    pivots.reset(unpenalized_guests_, chosen_, among_);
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
    const ColumnProblem& columns = *base_.problem.by_columns();
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    Ids features = selected(job);
    Vector coef(count(features));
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
    residual = response_gain_ * columns.response - residual + intercept * columns.root_shares;
    for (const Index row : data_.units.rows_of(job.unit)) residual[row] = 0;
    return residual;
  }

  /// Makes guests of the suspects whose `correlations` pass their bounds. False if none is new.
  bool invite(Job& job, IdSpan suspects, const double* correlations) const {
    const Index before = count(job.extras);
    for (Index s = 0; s < suspects.size && count(job.extras) < before + kMostNewGuests; ++s) {
      if (penalty_.push(correlations[s]) > base_.bound(suspects[s]) + noise_ &&
          std::find(job.extras.begin(), job.extras.end(), suspects[s]) == job.extras.end()) {
        job.extras.push_back(suspects[s]);
      }
    }
    return count(job.extras) > before;
  }

  // The fit is firmly non-expansive in the response, so its change on the unit's own rows bounds
  // its change on all rows. That clears most units without a pass over the others.
  bool invite_sparse(Job& job) {
    const Index rows = rows_in(job), at = data_.units.start(job.unit);
    const double growth = response_gain_ - 1;
    std::vector<double> drops(rows);
    double squared_change = 0;
    for (Index i = 0; i < rows; ++i) {
      if (!leaves(at + i)) continue;
      const double drop = homotopy_.value(size_ + i), scale = scales_[job.first_row + i];
      squared_change += drop * (drop - guest_values_[i] - growth * scale * data_.y[at + i]);
      drops[i] = drop * scale;
    }
    const double reach = std::sqrt(std::abs(squared_change)) + 2 * std::abs(growth);
    if (scratch_.size() == 0) scratch_.setZero(base_.problem.size());
    if (base_.far_within(reach, data_.units.rows_of(job.unit), drops, scratch_).empty()) {
      return false;
    }
    // Otherwise the residual still changes much on only a few rows.
    const ColumnProblem& columns = *base_.problem.by_columns();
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
           invite(job, suspects, columns.products(suspects, residual, workers_).data());
  }

  // A correlation moves no further than the residual does, which clears most far features unseen.
  void keep_unverified() {
    if (jobs_.empty()) return;
    const auto solved = refit_residuals_.leftCols(count(jobs_));
    const IdSpan suspects =
        base_.far_within((solved.colwise() - base_.residual).colwise().norm().maxCoeff());
    const Matrix found = base_.problem.by_columns()->products(suspects, solved, workers_);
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
  Workers& workers_;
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
  Tableau::Guests guests_, unpenalized_guests_;

  Ids chosen_;
  Matrix among_, penalized_among_;
  Vector guest_values_, guest_bounds_;
  double response_gain_ = 1;
};

}  // namespace

void leave_out_by_pivots(const FitPoint& fit, IdSpan units, Vector& residuals, Workers& workers) {
  const SharedFit base(fit, units.size, workers);
  Ids order(units.begin(), units.end());
  if (!base.far.empty()) {
    // Units with similar residuals need checking against a similar number of features.
    const auto size = [&](Index unit) {
      return std::abs(base.residual[fit.data.units.rows_of(unit)[0]]);
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return size(a) > size(b); });
  }
  const Index rows_per_unit = block_count(count(fit.data.units.rows), fit.data.units.size());
  const Index block =
      std::max<Index>((units.size <= (base.far.empty() ? 256 : 2048) ? 32 : 96) / rows_per_unit, 4);
  const Index blocks = block_count(units.size, block);
  const Index tasks = std::min<Index>(blocks, 128);
  const double cost = flops(units.size, count(base.features), 100 + 4 * base.tableau->active());
  workers.parallel_for(tasks, cost, [&](Index task) {
    BlockSolver solver(base, residuals, workers);
    for (Index b = blocks * task / tasks; b < blocks * (task + 1) / tasks; ++b) {
      solver.solve(slice(order, b * block, block));
    }
  });
}

}  // namespace loofit
