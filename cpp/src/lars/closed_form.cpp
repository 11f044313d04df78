#include "lars/closed_form.hpp"

#include <algorithm>

namespace loofit {
namespace {

constexpr double kLeastSlack = 1e-8;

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

}  // namespace

/// A cache-sized run of units, all single rows or all groups.
class ClosedForm::Block {
 public:
  Block(ClosedForm& owner, Index first, Index last)
      : owner_(owner),
        data_(owner.data_),
        first_(first),
        last_(last),
        at_(data_.units.start(first)),
        gain_(Vector::Ones(data_.units.start(last) - at_)),
        shift_(Vector::Zero(gain_.size())),
        residuals_(gain_.size()),
        rows_{gain_.size(),  &data_.y[at_],         &data_.shares[at_], gain_.data(),
              shift_.data(), &owner.leverage_[at_], &owner.fit_[at_],   &owner.pull_[at_]} {
    const Penalty& penalty = owner.path_.penalty();
    for (Index unit = first; penalty.corrected && unit < last; ++unit) {
      const auto [gain, mean] = data_.correction(penalty, unit);
      for (Index i = offset(unit); i < offset(unit + 1); ++i) {
        gain_[i] = gain;
        shift_[i] = (1 - gain) * (rows_.y[i] - mean);
      }
    }
  }

  void clear() {
    const double intercept = data_.problem->centred ? 1 : 0;
    owner_.leverage_.segment(at_, rows_.count).setConstant(intercept);
    owner_.fit_.segment(at_, rows_.count).setZero();
    owner_.pull_.segment(at_, rows_.count).setZero();
    for (Index unit = first_; has_groups() && unit < last_; ++unit) {
      group(unit).setConstant(size(unit), size(unit), intercept);
    }
  }

  void apply(const ChangeLog::Change& change, const double* projection) {
    if (change.restarts) clear();
    simd::linear_loops().apply_change(rows_, projection, change.sign, change.fit, change.pull);
    for (Index unit = first_; has_groups() && unit < last_; ++unit) {
      const auto part = as_eigen({projection + offset(unit), size(unit)});
      for (Index j = 0; j < part.size(); ++j) group(unit).col(j) += change.sign * part[j] * part;
    }
  }

  const double* residuals(double l, double least, Ids& unsafe) {
    if (has_groups()) {
      for (Index unit = first_; unit < last_; ++unit) {
        if (solve_group(unit, l, least)) continue;
        residuals_.segment(offset(unit), size(unit)).setZero();
        unsafe.push_back(unit);
      }
    } else if (!(simd::linear_loops().closed_form(rows_, l, residuals_.data()) >= least)) {
      for (Index i = 0; i < rows_.count; ++i) {
        if (1 - rows_.weight[i] * rows_.leverage[i] >= least) continue;
        residuals_[i] = 0;
        unsafe.push_back(first_ + i);
      }
    }
    return residuals_.data();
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
    residuals = gain_[offset(unit)] * (part(rows_.y) - part(rows_.fit)) + l * part(rows_.pull);
    system_ = -group(unit) * part(rows_.weight).asDiagonal();
    system_.diagonal().array() += 1;
    if (!eliminate(system_, residuals, least)) return false;
    residuals += part(rows_.shift);
    return true;
  }

  ClosedForm& owner_;
  const Dataset& data_;
  Index first_, last_, at_;
  Vector gain_, shift_, residuals_;
  simd::ClosedFormRows rows_;
  Matrix system_;
};

ClosedForm::ClosedForm(const Dataset& data, const PathSolver& path, double caution)
    : data_(data),
      path_(path),
      caution_(caution),
      leverage_(data.units.start(data.units.small)),
      fit_(leverage_.size()),
      pull_(leverage_.size()),
      group_leverage_(data.units.small - data.units.singles) {
  const Units& units = data.units;
  const Index rows = leverage_.size() <= 1024 ? 128 : 256;
  for (Index unit = 0; unit < units.singles; unit += rows) block_starts_.push_back(unit);
  for (Index unit = units.singles; unit < units.small; ++unit) {
    if (unit == units.singles || units.start(unit) - units.start(block_starts_.back()) >= rows) {
      block_starts_.push_back(unit);
    }
  }
  block_starts_.push_back(units.small);
}

// A row without weight gets NaN here, which makes its group unsafe.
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
  for (Index i = 0; i < leverage_.size(); ++i) {
    leverage_[i] = between(i, i);
    fit_[i] = data_.y[i] - at_zero[units.rows[i]] / roots[i];
    pull_[i] = slope[units.rows[i]] / roots[i];
  }
  for (Index unit = units.singles; unit < units.small; ++unit) {
    const Index at = units.start(unit), size = units.rows_of(unit).size;
    group_leverage_[unit - units.singles] =
        Matrix::NullaryExpr(size, size, [&](Index a, Index b) { return between(at + a, at + b); });
  }
}

std::vector<Ids> ClosedForm::evaluate(VectorView l1, const ResidualSink& sink, Workers& workers) {
  const Penalty& penalty = path_.penalty();
  const ChangeLog& log = *path_.log();
  const bool sampled = path_.is_sampled(l1[0]);
  if (sampled) load_dual(workers);
  Ids changes(l1.size, changes_done_);
  Vector least(l1.size);
  for (Index point = 0; point < l1.size; ++point) {
    if (!sampled) changes[point] = path_.changes_at(l1[point]);
    const double used = static_cast<double>(path_.size_at(l1[point]) + 1) /
                        static_cast<double>(data_.problem->rows);
    least[point] = std::max(kLeastSlack, caution_ * (1 - used));
    // Near interpolation, correcting only the rows above the mean leverage would bias the sum low.
    if (caution_ > 0.5 && used > 0.8 && used <= 1) least[point] = kInfinity;
  }
  const std::vector<Matrix> panels = panels_of(log, changes_done_, changes.back());
  const Index width = panels.empty() ? 0 : panels.back().rows();
  const Reader reader(data_.source.x, data_.problem->x_scaling, slice(log.features, 0, width));

  const Index blocks = count(block_starts_) - 1, lanes = std::min(blocks, kResidualLanes);
  std::vector<std::vector<Ids>> unsafe(kResidualLanes, std::vector<Ids>(l1.size));
  const double cost =
      flops(leverage_.size(), (changes.back() - changes_done_) * (width + 10) + 30 * l1.size, 1);
  workers.parallel_for(lanes, cost, [&](Index lane) {
    Matrix values, projections;
    for (Index b = blocks * lane / lanes; b < blocks * (lane + 1) / lanes; ++b) {
      const Index first = block_starts_[b], last = block_starts_[b + 1];
      const IdSpan rows = data_.units.rows_of(first, last);
      values.resize(rows.size + 8, width);  // Padded against cache conflicts.
      reader.read(rows, values.topRows(rows.size));
      Block block(*this, first, last);
      if (changes_done_ == 0 && !sampled) block.clear();
      Index point = 0, done = changes_done_;
      const auto emit = [&] {
        for (; point < l1.size && changes[point] <= done; ++point) {
          // Nothing changes above the first knot, where the ratio could overflow.
          const double l = std::min(l1[point], path_.first_l1()) / penalty.unit * penalty.gain;
          sink(lane, point, first, last, block.residuals(l, least[point], unsafe[lane][point]));
        }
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
      workers.checkpoint();
    }
  });
  changes_done_ = changes.back();
  for (Index lane = 1; lane < lanes; ++lane) {
    for (Index point = 0; point < l1.size; ++point) {
      unsafe[0][point].insert(unsafe[0][point].end(), unsafe[lane][point].begin(),
                              unsafe[lane][point].end());
    }
  }
  return std::move(unsafe[0]);
}

}  // namespace loofit
