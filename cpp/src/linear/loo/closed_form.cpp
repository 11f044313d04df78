// LOO residuals that keep the partition of the full fit, from the path's own factor.

#include <algorithm>

#include "linear/loo/engine.hpp"
#include "linear/loo/sparse_hat.hpp"
#include "tuning/linear_policy.hpp"

namespace loofit {
namespace {

/// Solves by elimination without exchanges, which suits a row-scaled positive definite matrix.
/// Returns false at a pivot below `least`.
bool eliminate(Matrix& system, Eigen::Ref<Vector> x, double least) {
  const Index size = system.rows();
  for (Index j = 0; j < size; ++j) {
    if (!(system(j, j) >= least)) return false;
    const Index rest = size - j - 1;
    auto factors = system.col(j).tail(rest);
    factors /= system(j, j);
    x.tail(rest) -= x[j] * factors;
    for (Index k = j + 1; k < size; ++k) system.col(k).tail(rest) -= system(j, k) * factors;
  }
  for (Index j = size - 1; j >= 0; --j) {
    x[j] /= system(j, j);
    x.head(j) -= x[j] * system.col(j).head(j);
  }
  return true;
}

/// The changes from `first` up to `last`, as matrices of a few columns each.
std::vector<Matrix> panels_of(const ChangeLog& log, Index first, Index last) {
  std::vector<Matrix> panels;
  while (first < last) {
    const Index width =
        std::min(last - first, log.changes[first].weights.size() < 96 ? Index{32} : 96);
    Matrix panel = Matrix::Zero(log.changes[first + width - 1].weights.size(), width);
    for (Index c = 0; c < width; ++c, ++first) {
      panel.col(c).head(log.changes[first].weights.size()) = log.changes[first].weights;
    }
    panels.push_back(std::move(panel));
  }
  return panels;
}

class ClosedForm : public LooEngine {
 public:
  ClosedForm(const LooProblem& loo, std::optional<Guard> guard);

  [[nodiscard]] Engine name() const override { return Engine::closed_form; }
  // All small units replay the log together, so one more costs nothing.
  [[nodiscard]] double cost(double /*l1*/, UnitKind kind) const override {
    return kind <= UnitKind::small_group ? 0 : kInfinity;
  }
  LooTasks run(VectorView l1, const LooTasks& tasks, const ResidualSink& sink,
               Workers& workers) override;

 private:
  class Block;

  void load_dual(Workers& workers);
  /// Both add to `declined`, by lane.
  void replay(VectorView l1, const ResidualSink& sink, std::vector<LooTasks>& declined,
              Workers& workers);
  void run_by_entries(double l1, Index point, const ResidualSink& sink,
                      std::vector<LooTasks>& declined, Workers& workers);
  /// Calls visit(lane, block) for all blocks. Each lane works on a copy of `visit`.
  template <class Visit>
  void for_each_block(double cost, Workers& workers, const Visit& visit);
  /// Nothing changes above the first knot, where the ratio of l1 to its unit could overflow.
  [[nodiscard]] double capped(double l1) const { return std::min(l1, path_.first_l1()); }
  /// A unit is declined if 1 - leverage is below this.
  [[nodiscard]] double least_slack(double l1) const;

  LooProblem loo_;
  const Dataset& data_;
  const PathSolver& path_;
  std::optional<Guard> guard_;
  Ids block_starts_;  // In units.
  Index changes_done_ = 0;
  // By position: z'M z (plus 1 with an intercept), z'M Z'y, and z'M (signed lasso weights). Empty
  // if it goes by entries, when nothing is carried from point to point.
  Eigen::MatrixX3d carried_;
  std::vector<Matrix> group_leverage_;  // The first of those, between the rows of a group.
};

/// A cache-sized run of units, all single rows or all groups.
class ClosedForm::Block {
 public:
  Block(ClosedForm& owner, Index first, Index last)
      : owner_(owner),
        data_(owner.data_),
        first_(first),
        last_(last),
        at_(data_.units.start(first)),
        rescale_(Vector::Ones(data_.units.start(last) - at_)),
        shift_(Vector::Zero(rescale_.size())),
        residuals_(rescale_.size()),
        own_(owner.carried_.size() == 0 ? rescale_.size() : 0, 3),
        terms_(own_.size() > 0 ? Out(own_) : Out(owner.carried_.middleRows(at_, rescale_.size()))),
        rows_{rescale_.size(), &data_.y[at_], &data_.shares[at_], rescale_.data(),
              shift_.data(),   &terms_(0, 0), &terms_(0, 1),      &terms_(0, 2)} {
    const Penalty& penalty = owner.path_.penalty();
    for (Index unit = first; penalty.corrected && unit < last; ++unit) {
      const Dataset::Correction correction = data_.correction(penalty, unit);
      for (Index i = offset(unit); i < offset(unit + 1); ++i) {
        rescale_[i] = correction.rescale;
        shift_[i] = correction.residual(rows_.y[i], 0);
      }
    }
  }

  [[nodiscard]] IdSpan rows() const { return data_.units.rows_of(first_, last_); }

  void clear() {
    const double intercept = data_.problem->centred ? 1 : 0;
    terms_.col(0).setConstant(intercept);
    terms_.rightCols(2).setZero();
    for (Index unit = first_; has_groups() && unit < last_; ++unit) {
      group(unit).setConstant(size(unit), size(unit), intercept);
    }
  }

  void apply(const ChangeLog::Change& change, const double* projection) {
    if (change.restarts) clear();
    simd::linear_loops().apply_change(rows_, projection, change.sign, change.fit, change.shrinkage);
    for (Index unit = first_; has_groups() && unit < last_; ++unit) {
      const auto part = as_eigen({projection + offset(unit), size(unit)});
      for (Index j = 0; j < part.size(); ++j) group(unit).col(j) += change.sign * part[j] * part;
    }
  }

  /// `read` is space for the rows of a unit.
  void load(const SparseHat& hat, std::vector<SparseHat::Row>& read) {
    const double intercept = data_.problem->centred ? 1 : 0;
    for (Index unit = first_; unit < last_; ++unit) {
      const IdSpan own = data_.units.rows_of(unit);
      for (Index i = 0; i < own.size; ++i) {
        hat.read(own[i], read[i]);
        terms_.row(offset(unit) + i) << intercept + hat.between(read[i], read[i]), read[i].fit,
            read[i].shrinkage;
      }
      if (!has_groups()) continue;
      group(unit) = Matrix::NullaryExpr(own.size, own.size, [&](Index a, Index b) {
        return intercept + hat.between(read[a], read[b]);
      });
    }
    if (Vector* noted = owner_.loo_.leverage) {
      noted->segment(at_, rows_.count) = data_.shares.segment(at_, rows_.count)
                                             .cwiseProduct(terms_.col(0))
                                             .cwiseMax(0)
                                             .cwiseMin(1);
    }
  }

  /// Gives the sink the runs of units between those that it adds to `declined`.
  void emit(Index lane, Index point, double l1, double least, const ResidualSink& sink,
            LooTasks& declined) {
    const Penalty& penalty = owner_.path_.penalty();
    const double l = owner_.capped(l1) / penalty.unit * penalty.rescale;
    Index first = first_;
    const auto flush = [&](Index last) {
      if (last > first) sink(lane, {point, first, last}, &residuals_[offset(first)]);
      first = last + 1;
    };
    const auto decline = [&](Index unit) {
      flush(unit);
      const bool adjoins = !declined.empty() && declined.back().point == point &&
                           declined.back().last == unit && unit > first_;
      if (!adjoins) declined.push_back({point, unit, unit});
      ++declined.back().last;
    };
    if (has_groups()) {
      for (Index unit = first_; unit < last_; ++unit) {
        if (!solve_group(unit, l, least)) decline(unit);
      }
    } else if (!(simd::linear_loops().closed_form(rows_, l, residuals_.data()) >= least)) {
      for (Index i = 0; i < rows_.count; ++i) {
        if (!(1 - rows_.weight[i] * rows_.leverage[i] >= least)) decline(first_ + i);
      }
    }
    flush(last_);
  }

 private:
  [[nodiscard]] bool has_groups() const { return first_ >= data_.units.singles; }
  [[nodiscard]] Index offset(Index unit) const { return data_.units.start(unit) - at_; }
  [[nodiscard]] Index size(Index unit) const { return offset(unit + 1) - offset(unit); }
  Matrix& group(Index unit) { return owner_.group_leverage_[unit - data_.units.singles]; }

  bool solve_group(Index unit, double l, double least) {
    const auto part = [&](const double* values) {
      return as_eigen({values + offset(unit), size(unit)});
    };
    auto residuals = residuals_.segment(offset(unit), size(unit));
    residuals =
        rescale_[offset(unit)] * (part(rows_.y) - part(rows_.fit)) + l * part(rows_.shrinkage);
    system_ = -group(unit) * part(rows_.weight).asDiagonal();
    system_.diagonal().array() += 1;
    if (!eliminate(system_, residuals, least)) return false;
    residuals += part(rows_.shift);
    return true;
  }

  ClosedForm& owner_;
  const Dataset& data_;
  Index first_, last_, at_;
  Vector rescale_, shift_, residuals_;
  Matrix own_;
  Out terms_;  // Its part of carried_, or else own_.
  simd::ClosedFormRows rows_;
  Matrix system_;
};

ClosedForm::ClosedForm(const LooProblem& loo, std::optional<Guard> guard)
    : loo_(loo),
      data_(loo.data),
      path_(loo.path),
      guard_(guard),
      carried_(data_.source.is_tall_and_thin() ? 0 : data_.units.start(data_.units.small), 3),
      group_leverage_(data_.units.small - data_.units.singles) {
  const Units& units = data_.units;
  const Index rows = units.start(units.small) <= 1024 ? 128 : 256;
  for (Index unit = 0; unit < units.singles; unit += rows) block_starts_.push_back(unit);
  for (Index unit = units.singles; unit < units.small; ++unit) {
    if (unit == units.singles || units.start(unit) - units.start(block_starts_.back()) >= rows) {
      block_starts_.push_back(unit);
    }
  }
  block_starts_.push_back(units.small);
}

// A row without weight gets NaN here, so its group is declined.
void ClosedForm::load_dual(Workers& workers) {
  const DualSolver& dual = *path_.dual();
  const Units& units = data_.units;
  const Matrix root = dual.system().residual_root(workers);
  const Vector at_zero = dual.residual_at_zero(), slope = dual.residual_slope();
  const Vector roots = data_.shares.cwiseSqrt();
  const auto between = [&](Index a, Index b) {
    const double residual = root.col(units.rows[a]).dot(root.col(units.rows[b]));
    return ((a == b ? 1 : 0) - residual) / (roots[a] * roots[b]);
  };
  for (Index i = 0; i < carried_.rows(); ++i) {
    carried_.row(i) << between(i, i), data_.y[i] - at_zero[units.rows[i]] / roots[i],
        slope[units.rows[i]] / roots[i];
  }
  for (Index unit = units.singles; unit < units.small; ++unit) {
    const Index at = units.start(unit), size = units.rows_of(unit).size;
    group_leverage_[unit - units.singles] =
        Matrix::NullaryExpr(size, size, [&](Index a, Index b) { return between(at + a, at + b); });
  }
}

double ClosedForm::least_slack(double l1) const {
  if (!guard_) return kLeastSlack;
  const double used =
      static_cast<double>(path_.size_at(l1) + 1) / static_cast<double>(data_.problem->rows);
  const double share =
      guard_ == Guard::plain ? kLinearPolicy.plain_slack : kLinearPolicy.guarded_slack;
  return std::max(kLeastSlack, share * (1 - used));
}

template <class Visit>
void ClosedForm::for_each_block(double cost, Workers& workers, const Visit& visit) {
  const Index blocks = length(block_starts_) - 1, lanes = std::min(blocks, kResidualLanes);
  workers.parallel_for(lanes, cost, [&](Index lane) {
    Visit own = visit;
    for (Index b = blocks * lane / lanes; b < blocks * (lane + 1) / lanes; ++b) {
      Block block(*this, block_starts_[b], block_starts_[b + 1]);
      own(lane, block);
      workers.checkpoint();
    }
  });
}

LooTasks ClosedForm::run(VectorView l1, const LooTasks& /*tasks*/, const ResidualSink& sink,
                         Workers& workers) {
  std::vector<LooTasks> declined(kResidualLanes);
  if (data_.source.is_tall_and_thin()) {
    for (Index point = 0; point < l1.size; ++point)
      run_by_entries(l1[point], point, sink, declined, workers);
  } else {
    replay(l1, sink, declined, workers);
  }
  return joined(declined);
}

void ClosedForm::run_by_entries(double l1, Index point, const ResidualSink& sink,
                                std::vector<LooTasks>& declined, Workers& workers) {
  const SparseHat hat({loo_, capped(l1)}, workers);
  const double least = least_slack(l1);
  for_each_block(flops(data_.y.size(), 100), workers,
                 [&, read = std::vector<SparseHat::Row>(Units::kLargestSmall)](
                     Index lane, Block& block) mutable {
                   block.load(hat, read);
                   block.emit(lane, point, l1, least, sink, declined[lane]);
                 });
}

void ClosedForm::replay(VectorView l1, const ResidualSink& sink, std::vector<LooTasks>& declined,
                        Workers& workers) {
  const ChangeLog& log = *path_.log();
  const bool sampled = path_.is_sampled(l1[0]);
  if (sampled) load_dual(workers);
  Ids changes(l1.size, changes_done_);
  Vector least(l1.size);
  for (Index point = 0; point < l1.size; ++point) {
    if (!sampled) changes[point] = path_.changes_at(l1[point]);
    least[point] = least_slack(l1[point]);
  }
  const std::vector<Matrix> panels = panels_of(log, changes_done_, changes.back());
  const Index width = panels.empty() ? 0 : panels.back().rows();
  const Reader reader(data_.source.x, data_.problem->x_scaling, slice(log.features, 0, width));

  const double cost =
      flops(carried_.rows(), (changes.back() - changes_done_) * (width + 10) + 30 * l1.size, 1);
  for_each_block(cost, workers,
                 [&, values = Matrix(), projections = Matrix()](Index lane, Block& block) mutable {
                   const IdSpan rows = block.rows();
                   values.resize(rows.size + 8, width);  // Padded against cache conflicts.
                   reader.read(rows, values.topRows(rows.size));
                   if (changes_done_ == 0 && !sampled) block.clear();
                   Index point = 0, done = changes_done_;
                   const auto emit = [&] {
                     for (; point < l1.size && changes[point] <= done; ++point)
                       block.emit(lane, point, l1[point], least[point], sink, declined[lane]);
                   };
                   emit();
                   for (const Matrix& panel : panels) {
                     projections.setZero(rows.size, panel.cols());
                     add_product(projections, values.topLeftCorner(rows.size, panel.rows()), panel);
                     for (Index c = 0; c < panel.cols(); ++c) {
                       block.apply(log.changes[done++], &projections(0, c));
                       emit();
                     }
                     workers.checkpoint();
                   }
                 });
  changes_done_ = changes.back();
}

}  // namespace

std::unique_ptr<LooEngine> closed_form_engine(const LooProblem& loo, std::optional<Guard> guard) {
  return std::make_unique<ClosedForm>(loo, guard);
}

}  // namespace loofit
